"""When another checkout can do without running setup.py."""

import shutil
import sys

import projects
import pytest
from harness import ROOT

sys.path += [str(ROOT / "probes/project"), str(ROOT / "probes/storage")]
from cuext_folder_name import may_use_folder_name

SOURCES = ["src/binding.cpp", "src/answer.cpp"]
ANSWER = {"src/answer.cpp": "#include <answer.h>\nint answer() { return ANSWER; }\n"}
HERE = "import os, sys\nfrom pathlib import Path\nhere = os.path.dirname(os.path.abspath(__file__))\n"


def test_setup_py_does_not_run_again_in_a_folder_of_another_name_unless_it_reads_that(env, tmp_path):
    runs = tmp_path / "runs"
    runs.mkdir()
    mark = f"open({str(runs / 'ran')!r}, 'w')\n"
    extension = "include_dirs=[os.path.join(here, 'src')]"
    first = projects.plain(tmp_path / "a", sources=SOURCES, before=HERE + mark, extension=extension)
    built = env.cuext("build", projects.write(first, ANSWER)).module
    (runs / "ran").unlink()
    for place in ("another", "elsewhere/a"):
        folder = shutil.copytree(first, tmp_path / place)
        second = env.cuext("build", ".", cwd=folder, PWD=folder, OLDPWD=first, UNREAD="1").module
        assert (second["cached"], second["fingerprint"]) == (True, built["fingerprint"])
    assert not (runs / "ran").exists()

    extension += ", define_macros=[('LETTERS', str(len(os.path.basename(here))))]"
    projects.plain(first, sources=SOURCES, answer="LETTERS", before=HERE, extension=extension)
    env.cuext("build", first).ok()
    assert env.evaluate_built(env.cuext("build", shutil.copytree(first, tmp_path / "three"))) == "5"


def test_an_installed_cython_does_not_have_setup_py_run_again(env, tmp_path):
    env.succeeds([sys.executable, "-m", "uv", "pip", "install", "--python", env.python, "cython"])
    ran = tmp_path / "ran"
    project = projects.plain(tmp_path / "a", sources=SOURCES, before=f"open({str(ran)!r}, 'w')")
    env.cuext("build", projects.write(project, {"src/answer.cpp": "int answer() { return 1; }"})).ok()
    ran.unlink()
    assert env.cuext("build", project).module["cached"] and not ran.exists()


@pytest.mark.parametrize(
    "code",
    [
        "setup(ext_modules=[CUDAExtension('m', glob.glob(os.path.join(here, '*.cu')), include_dirs=[here])])",
        "flags = {'nvcc': []}\nflags['nvcc'] += ['-I' + here, f'-I{here}/a', '-I%s' % here, '-I{}'.format(here)]",
        "def sources():\n    return [str(each) for each in Path(__file__).parent.glob('*.cu')]\nsetup(x=sources())",
        "with open(os.path.join(here, 'VERSION')) as file:\n    version = file.read().split('.')",
        "found = [os.path.join(a, c) for a, b, names in os.walk(here) for c in names if c.endswith('.cu')]",
        "sys.path.insert(0, here)\nkind = CppExtension\nkind = CUDAExtension\nkind('m', [here + '/a.cu'])",
    ],
)
def test_a_path_that_is_only_extended_and_handed_over_shows_no_name(code):
    assert not may_use_folder_name([HERE + code], set())


@pytest.mark.parametrize(
    "code",
    [
        *("os.path.basename(here)", "here.split('/')", "here[-3:]", "'cpu' in here", "len(here)", "list(here)[-1]"),
        *("Path.cwd().name", "Path('.').resolve().stem", "os.getcwd().endswith('x')", "f'{here:.9}'", "'%.9s' % here"),
        *("sys.path[0]", "globals()['here']", "__spec__.origin", "import inspect", "import some_plugin"),
        *("os.path.dirname(here)", "Path(__file__).parent.parent", "open('../a/x')", "map(os.path.abspath, ['.'])"),
        "def name(path):\n    return path[-1]\nname(here)",
        "def top():\n    return here\nx = top()\nx == 'a'",
        "a = []\nb = a\nb.append(here)\na[0]",
        "a = []\nb = a\na.append(here)\nb[0]",
        "a = {'k': here}\nfor key, value in a.items(): pass",
        "from os.path import abspath as whole\nwhole('.')[-1]",
        "from os.path import basename as join\njoin(here)",
        "class Build(BuildExtension):\n    def run(self): self.extensions[0].sources[0][-9]",
        "BuildExtension.run = lambda self: self.extensions[0].sources[0][-9]",
        "open(__file__).name",
        "list(glob.glob('*'), key=here)",
        "for letter in here:\n    if letter == 'x': pass",
    ],
)
def test_any_other_use_of_a_path_may_show_the_name(code):
    assert may_use_folder_name([HERE + code], set())


def test_a_path_is_followed_from_one_script_to_another():
    for use in ("import paths\npaths.here[-1]", "from paths import here as top\ntop[-1]"):
        assert may_use_folder_name([HERE, use], {"paths"})
