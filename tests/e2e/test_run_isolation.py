"""pip and uv under cuext run, with their build isolation on. The index is a local folder of wheels."""

import shutil
import zipfile

import projects
import pytest
import tiny
import toolchains
import torch
from harness import BINARY, SITE, Environment, committed

# Each makes the build fail unless it has the environment's torch, and the helper that only isolation brings.
CHECKS = f"""
import importlib.metadata, subprocess, sys
import helper, numpy, torch
assert torch.__version__ == {str(torch.__version__)!r}
assert torch.__version__.startswith(importlib.metadata.version("torch"))
child = "import importlib.util; print(importlib.util.find_spec('torch').origin)"
assert subprocess.check_output([sys.executable, "-c", child], text=True).strip() == torch.__file__
"""
# A backend that the environment lacks, and that must not see the environment's packages as installed.
BACKEND = """
import importlib.metadata, shutil
def build_wheel(folder, config_settings=None, metadata_directory=None):
    assert "pytest" not in {each.name for each in importlib.metadata.distributions()}
    return shutil.copy("pure-1-py3-none-any.whl", folder).rpartition("/")[2]
"""


def write_wheel(folder, name, version, files):
    info = f"{name}-{version}.dist-info"
    files = {
        **files,
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n",
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    }
    files[f"{info}/RECORD"] = "".join(f"{file},,\n" for file in [*files, f"{info}/RECORD"])
    folder.mkdir(exist_ok=True)
    with zipfile.ZipFile(folder / f"{name}-{version}-py3-none-any.whl", "w") as wheel:
        for file, content in files.items():
            wheel.writestr(file, content)


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    """The test runner's own setuptools and wheel, two small packages, and a torch that must not be used."""
    folder = tmp_path_factory.mktemp("wheels")
    for name, parts in {
        "setuptools": ["setuptools", "pkg_resources", "_distutils_hack", "distutils-precedence.pth"],
        "wheel": ["wheel", "packaging"],
    }.items():
        (info,) = SITE.glob(f"{name}-*.dist-info")
        paths = [path for part in parts for path in (SITE / part, *(SITE / part).rglob("*"))]
        paths += info.glob("entry_points.txt")
        files = {
            str(each.relative_to(SITE)): each.read_bytes() for each in paths if each.is_file() and each.suffix != ".pyc"
        }
        write_wheel(folder, name, info.stem.partition("-")[2], files)
    write_wheel(folder, "helper", "1", {"helper.py": ""})
    write_wheel(folder, "own_backend", "1", {"own_backend.py": BACKEND})
    write_wheel(folder, "torch", "99", {"torch/__init__.py": "raise ImportError('the wrong torch')"})
    return folder


def extension(folder, *requires):
    table = f"[build-system]\nrequires = {['setuptools', 'wheel', 'helper', *requires]}\n"
    table += "build-backend = 'setuptools.build_meta'\n"
    return tiny.project(folder, "_demo", before=CHECKS, files={"pyproject.toml": table})


def install(env, installer, index, *arguments):
    program = (
        [shutil.which("uv", path=env.variables["PATH"]), "pip"] if installer == "uv" else [env.python, "-m", "pip"]
    )
    return [*program, "install", "--no-cache-dir", "--no-index", "--find-links", index, *arguments]


@pytest.mark.parametrize("installer", ["pip", "uv"])
def test_an_isolated_build_finds_the_environment_s_torch_and_gets_no_other(env, tmp_path, index, installer):
    """It imports neither torch nor setuptools, which is quick."""
    backend = f"""
    import importlib.util, os, own_backend
    def build_wheel(folder, config_settings=None, metadata_directory=None):
        name = own_backend.build_wheel(folder)
        assert not os.path.exists(os.path.join(os.path.dirname(own_backend.__file__), "torch"))
        assert os.path.samefile(importlib.util.find_spec("torch").origin, {torch.__file__!r})
        return name
    """
    table = "[build-system]\nrequires = ['own-backend', 'torch']\nbuild-backend = 'backend'\nbackend-path = ['.']\n"
    projects.write(tmp_path, {"pyproject.toml": table, "backend.py": backend})
    write_wheel(tmp_path, "pure", "1", {"pure.py": ""})
    env.succeeds([BINARY, "run", "--", *install(env, installer, index, f"git+file://{committed(tmp_path)}")])
    assert (env.site / "pure.py").exists()


@pytest.mark.slow
@pytest.mark.parametrize("installer", ["pip", "uv"])
def test_one_command_builds_an_extension_from_git_and_a_package_with_its_own_backend(env, tmp_path, index, installer):
    repository = committed(extension(tmp_path / "extension", "torch>=1"))
    table = "[build-system]\nrequires = ['own-backend']\nbuild-backend = 'own_backend'\n"
    write_wheel(projects.write(tmp_path / "pure", {"pyproject.toml": table}), "pure", "1", {"pure.py": "answer = 7"})
    projects.write(env.cwd, {"requirements.txt": f"git+file://{repository}#egg=demo\n{tmp_path}/pure\n"})
    env.succeeds([BINARY, "run", "--", *install(env, installer, index, "-r", "requirements.txt")])
    assert env.evaluate("_demo", "m.answer, __import__('pure').answer") == "42 7"
    assert not (env.site / "helper.py").exists() and not list(env.site.glob("torch*"))


@pytest.mark.slow
@pytest.mark.parametrize("options", [[], ["--use-feature=venv-isolation"], ["--use-feature=inprocess-build-deps"]])
def test_the_newest_pip_leaves_out_a_pinned_torch(env, tmp_path, index, options):
    command = install(env, "pip", index, *options, extension(tmp_path, "torch==1.4.0"))
    env.succeeds([BINARY, "run", "--", *command], PYTHONPATH=toolchains.from_wheels("newest-pip", "pip"))
    assert env.evaluate("_demo", "m.answer") == "42"


@pytest.mark.slow
def test_a_torch_that_uv_has_installed_for_the_build_is_not_used(env, tmp_path, index):
    projects.write(env.cwd, {"own.txt": "torch==99\n"})
    command = install(env, "uv", index, "--build-constraints", "own.txt", extension(tmp_path, "torch"))
    env.succeeds([BINARY, "run", "--", *command])
    assert env.evaluate("_demo", "m.answer") == "42"


@pytest.mark.slow
@pytest.mark.parametrize("installer", ["pip", "uv"])
def test_a_script_that_changes_to_another_environment_builds_for_that_one(env, tmp_path, index, cache, installer):
    other = Environment(tmp_path / "other", (env.site / "borrowed.pth").read_text().split(), cache)
    (other.site / "only_there.py").touch()
    project = tiny.project(tmp_path / "extension", "_demo", before="import only_there", files={"pyproject.toml": ""})
    command = " ".join(map(str, install(other, installer, index, "-e", project)))
    projects.write(env.cwd, {"setup.sh": f"set -e\n. {tmp_path}/other/bin/activate\n{command}\n"})
    env.succeeds([BINARY, "run", "--", "bash", "setup.sh"])
    assert other.evaluate("_demo", "m.answer") == "42"


@pytest.mark.slow
@pytest.mark.parametrize("installer", ["pip", "uv"])
def test_published_backends_and_cython_still_come_by_isolation(env, tmp_path, installer):
    backends = {"hatchling": "hatchling.build", "poetry-core": "poetry.core.masonry.api"}
    for number, (package, module) in enumerate(backends.items()):
        table = f"[build-system]\nrequires = ['{package}']\nbuild-backend = '{module}'\n"
        table += f"[project]\nname = 'pure{number}'\nversion = '1'\n"
        projects.write(env.cwd / f"pure{number}", {"pyproject.toml": table, f"pure{number}/__init__.py": "x = 1"})
    setup = "from Cython.Build import cythonize\nfrom setuptools import setup\n"
    setup += "setup(name='fast', ext_modules=cythonize('fast.pyx'))"
    table = "[build-system]\nrequires = ['setuptools', 'Cython']\n"
    projects.write(env.cwd / "fast", {"setup.py": setup, "fast.pyx": "x = 1", "pyproject.toml": table})
    tiny.project(env.cwd / "extension", "_demo")
    projects.write(env.cwd, {"requirements.txt": "./pure0\n./pure1\n./fast\n./extension\n"})
    program = ["uv", "pip"] if installer == "uv" else [env.python, "-m", "pip"]
    env.succeeds([BINARY, "run", "--", *program, "install", "--no-cache-dir", "-r", "requirements.txt"])
    assert (
        env.evaluate("_demo", "m.answer, [__import__(n).x for n in ('pure0', 'pure1', 'fast')]", cwd="/")
        == "42 [1, 1, 1]"
    )


@pytest.mark.slow
def test_uv_with_a_pin_that_excludes_the_environment_s_torch(env, tmp_path, index):
    command = [BINARY, "run", "--", *install(env, "uv", index, f"demo @ file://{extension(tmp_path, 'torch<2')}")]
    assert "error[build-torch-pinned]" in env.run(command).stderr
    env.succeeds(install(env, "uv", index, "helper"))
    env.succeeds([*command, "--no-build-isolation-package", "demo"])
    assert env.evaluate("_demo", "m.answer") == "42"
