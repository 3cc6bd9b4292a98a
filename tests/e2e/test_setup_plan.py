"""What `setup --dry-run` reads in a repository, and the torch and environment that it chooses."""

import codecs
import json
import sys

import projects
import pytest
import tiny
from harness import ROOT, committed, git, snapshot, words

REQUIREMENTS = """\
# for training
tqdm >= 4.0  # a bar
Scikit_Image==0.19.3 \\
    --hash=sha256:00
imageio[ffmpeg]
pywin32==306; sys_platform == "win32"
plyfile=0.8.1=pyhd8ed1ab_0
libpng=1.6.37=hbc83047_0
certifi @ file:///croot/certifi_1671487769961/work/certifi
sklearn
-r more/extra.txt
--extra-index-url=https://user:secret@example.invalid/simple
-f https://download.pytorch.org/whl/torch_stable.html
-e git+https://token@example.invalid/lab/tool.git@v1#egg=tool
"""
PACKAGES = ["tqdm>=4.0", "scikit-image==0.19.3", "imageio[ffmpeg]", "plyfile==0.8.1.*", "certifi", "scikit-learn"]
PACKAGES += ["einops", "git+https://****@example.invalid/lab/tool.git@v1#egg=tool"]


def named(steps, kind="package"):
    return [step["what"] for step in steps if step["kind"] == kind]


@pytest.mark.parametrize(
    "save",
    [
        str.encode,
        lambda text: codecs.BOM_UTF16_LE + text.replace("\n", "\r\n").encode("utf-16-le"),
        lambda text: text.replace("\n", " \r\n").rstrip().encode("utf-8-sig"),
    ],
    ids=["plain", "PowerShell", "Notepad"],
)
def test_a_requirements_file_is_read_however_it_was_saved(world, save):
    world.write({"more/extra.txt": "einops\n-r ../requirements.txt\n"})
    (world.repository / "requirements.txt").write_bytes(save(REQUIREMENTS))
    before = snapshot(world.repository)
    plan = world.plan()
    assert named(plan) == PACKAGES
    assert [step["what"] for step in plan if step["needs_yes"]] == ["https://****@example.invalid/simple"]
    assert snapshot(world.repository) == before


@pytest.mark.parametrize(
    ("file", "text", "place"),
    [
        ("requirements.txt", "tqdm\npip install numpy\n", "requirements.txt:2"),
        ("requirements.txt", "\n\n-r absent.txt\n", "requirements.txt:3"),
        ("requirements.txt", "--no-such-option\n", "requirements.txt:1"),
        ("requirements.txt", "git+https://example.invalid/a@--upload-pack=x\n", "is no git URL"),
        ("environment.yml", "dependencies:\n  - numpy\n\t- tqdm\n", "environment.yml:3"),
        ("environment.yml", "dependencies:\n  - pip:\n    - numpy >>= 1\n", "environment.yml:3"),
        ("pyproject.toml", "[project]\ndependencies = [\n  'a b',\n]\n", "pyproject.toml:3"),
    ],
)
def test_a_line_that_can_t_be_read_is_named(world, file, text, place):
    world.write({file: text})
    assert place in world.setup("--dry-run").fails("requirement-invalid", 2)["summary"]


def test_conda_s_names_become_pypi_s_and_none_is_guessed(world):
    conda = """\
        name: demo
        dependencies: [python=3.7.13, cudatoolkit=11.6, "pytorch::pytorch=1.12.1=py3.7_cuda11.6_0", ffmpeg,
          opencv, "scipy>=1.6,<2", some-library=1.0, {pip: [lpips==0.1.4, submodules/knn, knn==0.0.0]}]
        """
    tiny.project(world.write({"environment.yml": conda}) / "submodules/knn", name="knn")
    plan = world.plan()
    assert named(plan) == ["opencv-python", "scipy<2,>=1.6", "lpips==0.1.4"]
    assert named(plan, "extension") == ["submodules/knn"]
    assert "not torch==1.12.1.*, as it has no build for Python" in plan[1]["why"]


README = """\
# Demo
## Installation
```bash
git clone https://example.invalid/lab/repository.git && cd repository
conda create -n demo python=3.8 scipy -c conda-forge
$ MAX_JOBS=4 pip install -U einops "kornia>=0.6" \\
    ninja  # and why
git clone -b v2 https://example.invalid/lab/ops.git /tmp/ops
cd /tmp/ops/cuda; python setup.py install
pip install $PACKAGE
pip install https://example.invalid/knn-0.2-py3-none-any.whl https://example.invalid/ops2-1-cp37-cp37m-linux_x86_64.whl

# optional: a faster encoder
pip install git+https://example.invalid/me/tiny-cuda-nn#subdirectory=bindings/torch
```
Then `pip install trimesh`.
### On Windows
    pip install pywin32
## Usage
```
pip install nerfstudio
GPU={your id} python -m tools.fit --fast
```
"""


def test_install_lines_are_read_and_not_run(world):
    script = "touch ran\ncase $V in\n 1) pip install xformers==0.0.1 ;;\n 2) pip install xformers==0.0.2 ;;\nesac\n"
    world.write({"README.md": README, "setup.sh": script, "tools/fit.py": "import tinycudann\n"})
    plan = world.plan()
    ops = "git+https://example.invalid/lab/ops.git@v2#subdirectory=cuda"
    wheel = "https://example.invalid/knn-0.2-py3-none-any.whl"
    linked = "git+https://example.invalid/me/tiny-cuda-nn#subdirectory=bindings/torch"
    assert named(plan) == ["scipy", "einops", "kornia>=0.6", "ninja", ops, wheel, "ops2", "trimesh", "xformers", linked]
    assert all(step["needs_yes"] for step in plan if step["kind"] == "package")
    assert named(plan, "script") == ["tools/fit.py"]
    assert not (world.repository / "ran").exists()
    assert "xformers" not in named(world.plan("--without", "XFormers"))


def test_imports_are_looked_up_only_where_the_repository_lacks_them(world):
    files = {
        "train.py": "import sys, os\nsys.path.append('core')\nimport datasets, lpips, cv2, no_such_module\n"
        "from utils import loss\ntry:\n    import wandb\nexcept ImportError:\n    wandb = None\n",
        "core/datasets.py": "from PIL import Image\n",
        "utils/loss.py": "import yaml, imageio\ndef mesh(video='a.mp4'):\n    import trimesh, pytorch3d\n",
        "utils/lpips.py": "",
        "unused.py": "import pandas\n",
        "requirements.txt": "opencv-contrib-python\n",
    }
    world.write(files)
    plan = world.plan()
    assert sorted(named(plan)) == [
        "imageio",
        "imageio-ffmpeg",
        "lpips",
        "opencv-contrib-python",
        "pillow",
        "pyyaml",
        "trimesh",
    ]
    assert ["pytorch3d" in each for each in named(plan, "left-out")] == [True]


def facts_with(folder, capability, cuda):
    facts = json.loads((ROOT / "tests/facts/wsl2-rtx5090.json").read_text())
    driver = facts["machine"]["driver"]
    driver.update(cuda=cuda, gpus=[{**driver["gpus"][0], "name": "GPU", "capability": capability}])
    (folder / "facts.json").write_text(json.dumps(facts))
    return "--from", folder / "facts.json"


@pytest.mark.skipif(sys.version_info[:2] != (3, 11), reason="the choice depends on Python's version")
@pytest.mark.parametrize(
    ("pin", "capability", "cuda", "chosen", "index"),
    [
        ("torch==2.1.2", 80, "12.4", "2.1 for CUDA 12.1", None),
        ("torch==2.0.1+cu117", 90, "12.4", "2.0 for CUDA 11.8", "cu118"),
        ("torch==2.1.2", 120, "12.8", "2.8 for CUDA 12.8", None),
        ("torch", 61, "12.2", "2.7 for CUDA 12.6", None),
    ],
)
def test_torch_is_the_nearest_that_the_gpu_and_driver_run(world, pin, capability, cuda, chosen, index):
    world.write({"requirements.txt": pin})
    plan = world.plan(*facts_with(world.folder, capability, cuda))
    assert named(plan, "torch") == [chosen]
    assert [each.rpartition("/")[2] for each in named(plan, "index")] == ([index] if index else [])


def test_as_pinned_says_why_a_gpu_can_t_run_the_authors_torch(world):
    world.write({"environment.yml": "dependencies: [python=3.7, cudatoolkit=11.6, pytorch=1.12.1]\n"})
    pinned = ("setup", "--dry-run", "--as-pinned")
    refusal = world.cuext(*pinned, *facts_with(world.folder, 90, "12.4")).fails("torch-unavailable")
    assert "compute capability 9.0" in refusal["summary"] and "CUDA 11.6 has code for" in words(refusal)
    plan = world.cuext(*pinned, *facts_with(world.folder, 86, "12.4")).ok().json["plan"]
    assert "Python 3.7" in plan[0]["why"] and named(plan, "torch") == ["1.12 for CUDA 11.6"]


def test_an_active_environment_keeps_its_torch(env, tmp_path):
    projects.write(tmp_path, {"requirements.txt": "torch==1.4.0\n"})
    environment, torch = env.cuext("setup", tmp_path, "--dry-run").ok().json["plan"]
    assert (environment["what"], torch["why"]) == (str(env.python.parents[1]), "kept")
    on_path = {"VIRTUAL_ENV": None, "PATH": f"{env.python.parent}:{env.variables['PATH']}"}  # as in a container
    assert env.cuext("setup", tmp_path, "--dry-run", **on_path).ok().json["plan"] == [environment, torch]


def test_a_venv_that_came_with_the_clone_is_not_started(world):
    world.write({"train.py": "", ".venv/bin/python": "#!/bin/sh\ntouch ran\n"})
    world.python.chmod(0o755)
    git(committed(world.repository), "add", "--force", ".venv")
    assert "part of the repository" in world.setup("--dry-run").fails("python-missing")["summary"]
    assert not list(world.folder.rglob("ran"))


def test_a_folder_of_repositories_is_refused(world):
    tiny.project(world.repository / "one")
    assert "does not look like a repository" in world.setup().fails("target-not-found", 2)["summary"]


def test_a_file_from_conda_env_export_is_read(world):
    packages = [
        "_libgcc_mutex=0.1=main",
        "_openmp_mutex=5.1=1_gnu",
        "ld_impl_linux-64=2.38=h1181459_1",
        "tzdata=2023c=h0_0",
    ]
    packages += ["python=3.9.18=h955ad1f_0", "pyyaml=6.0=py39hb9d737c_4", "pip:\n    - addict==2.4.0"]
    world.write({"environment.yml": "dependencies:\n" + "".join(f"  - {each}\n" for each in packages) + "prefix: /a"})
    assert [each for each in named(world.plan()) if each != "tzdata"] == ["pyyaml==6.0.*", "addict==2.4.0"]


@pytest.mark.parametrize(
    ("lines", "files", "main"),
    [
        (["run.py", "tools/vis_train.py"], ["run.py", "tools/vis_train.py"], "run.py"),
        (["dataset/runme.py", "train.py"], ["dataset/runme.py", "code/train.py", "code/old/train.py"], "code/train.py"),
        (["examples/$task/main.py"], ["examples/parts/main.py", "other/parts/main.py"], "examples/parts/main.py"),
        (["preprocess/main.py", "fit.py"], ["preprocess/main.py", "fit.py"], "fit.py"),
    ],
)
def test_the_main_script_is_found_where_the_readme_leaves_its_folder_open(world, lines, files, main):
    world.write({"README.md": "".join(f"```\npython {line}\n```\n" for line in lines), **dict.fromkeys(files, "")})
    assert named(world.plan(), "script")[0] == main


def test_code_one_folder_down_has_its_requirements_there_and_its_own_datasets(world):
    files = {
        "code/train.py": "from datasets.scenes import load\nimport lpips.pretrained\ndef log():\n import tensorflow\n"
    }
    files |= {"code/datasets/scenes.py": "", "code/lpips/notes.py": "", "code/requirements.txt": "tqdm\n"}
    world.write({**files, "README.md": "Go to code, and run `python train.py`.\n"})
    plan = world.plan()
    assert (named(plan), named(plan, "left-out")) == (["tqdm", "lpips"], ["tensorflow"])


def test_a_vendored_project_that_the_top_setup_py_installs_is_not_built_twice(world):
    inner = tiny.project(world.repository / "third/lie", "_lie", name="lie", files={"lie/__init__.py": ""})
    top = (inner / "setup.py").read_text().replace("binding.cpp", "third/lie/binding.cpp")
    world.write({"train.py": "import lie\n", "setup.py": top})
    assert len(world.plan(kind="extension")) == 2
    world.write({"setup.py": top.replace("setup(", "setup(packages=['lie'], package_dir={'': 'third/lie'}, ")})
    assert [step["what"] for step in world.plan(kind="extension")] == ["."]
