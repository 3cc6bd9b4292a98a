"""`setup` where the newest version of something does not fit, or is not what should be taken."""

import ctypes.util
import shutil
import subprocess
import sys
import sysconfig
import zipfile

import projects
import pytest
import tiny
from harness import git, without_programs, words
from indexes import COMPILED


def test_a_package_that_is_too_new_for_torch_is_stepped_back_unless_that_stops_the_main_script(world):
    too_new = "import os\nos.device_mesh\n"
    for minor in range(1, 5):
        world.index.wheel("pipelines", f"0.{minor}", {"pipelines.py": "pipe = 1\n" + too_new * (minor > 2)})
    world.index.wheel("hub", "1.0", {"hub.py": "old = 1\n"})
    world.index.wheel("hub", "2.0", {"hub.py": "new = 1\n"})
    files = {"train.py": "from hub import new\n", "infer.py": "from pipelines import pipe\nfrom hub import old\n"}
    world.with_venv().write({**files, "requirements.txt": "pipelines\nhub\n"})
    report = world.setup().ok()
    assert report.finding("version-limited")["evidence"] == ["pipelines<=0.2: 0.4 does not import here"]
    assert "infer.py can't start" in report.finding("script-import-failed")["summary"]
    assert world.installed()["hub"] == "2.0"


def test_an_unpinned_package_that_the_installer_took_from_long_ago_is_moved_forward(world):
    world.index.wheel("api", "0.1", {"api.py": "from schemas import Schema\n"})
    world.index.wheel("api", "1.0", requires=["schemas<2"])
    world.index.wheel("schemas", "1.0")
    world.index.wheel("schemas", "2.0")
    world.with_venv().write({"requirements.txt": "schemas\napi\n", "train.py": "import api\n"})
    assert world.setup().ok().finding("version-limited")["evidence"] == ["api>=1.0: 0.1 does not import here"]


@pytest.mark.slow
def test_a_package_that_torchscript_can_t_compile_any_more_is_stepped_back(world):
    for version, body in (("0.6", "x + 1"), ("0.7", "x.no_such_method()")):
        world.index.wheel("geometry", version, {"geometry.py": f"def turn(x):\n    return {body}\n"})
    model = "import torch\nfrom geometry import turn\n@torch.jit.script\ndef step(x):\n    return turn(x)\n"
    world.with_venv().write({"requirements.txt": "geometry\n", "train.py": "import model\n", "model.py": model})
    assert world.setup().ok().finding("version-limited")["evidence"] == ["geometry<=0.6: 0.7 does not import here"]


def test_a_repository_that_has_moved_past_this_torch_gives_an_earlier_release_with_the_readme_s_switch(world):
    switch = "import sys\nsys.argv.remove('--cuda_ext')"
    ops = world.host("https://example.invalid/ops", tiny.project, "_ops", name="ops", before=switch)
    git(ops, "tag", "v0.9")
    tiny.project(ops, "_ops", name="ops", before="raise ImportError('ops needs PyTorch >= 9.1')")
    git(ops, "commit", "-am", "later")
    git(ops, "tag", "v0.10")
    lines = "git clone https://example.invalid/ops\ncd ops\npython setup.py install --user --cuda_ext\n"
    world.with_venv().write({"install.sh": lines, "train.py": "import _ops\nprint(_ops.answer)\n"})
    assert "ops at v0.9, as a later one says" in words(world.setup("--yes").ok().finding("version-limited"))
    assert world.run("train.py") == "42"


def publish(world, place, name, version, label, files):
    """Put a wheel where the table has its makers publish, on a mirror."""
    wheel = world.index.wheel(name, version + label, files, tag=COMPILED)
    folder = world.folder / "mirror" / place
    folder.mkdir(parents=True)
    file = shutil.move(wheel, folder / wheel.name)
    shutil.rmtree(wheel.parent)
    return file


@pytest.mark.slow
def test_the_makers_wheel_saves_the_build_only_if_it_loads(world):
    """The sites are stand-ins in a folder, under the addresses of the table."""
    cuda = subprocess.check_output([sys.executable, "-c", "import torch; print(torch.version.cuda)"], text=True).strip()
    release = ".".join(world.torch.split(".")[:2])
    label = f"+cu{cuda.partition('.')[0]}torch{release}cxx11abiTRUE"
    broken = {
        "flash_attn_2_cuda" + sysconfig.get_config_var("EXT_SUFFIX"): "\x7fELF libtorch_cpu.so",
        "flash_attn.py": "",
    }
    publish(world, "github.com/Dao-AILab/flash-attention/releases/download/v2.0", "flash_attn", "2.0", label, broken)
    wheel = publish(world, "data.pyg.org/whl", "torch_scatter", "2.1", "+pt", {"torch_scatter.py": "answer = 1\n"})
    page = wheel.with_name(f"torch-{world.torch}+cu{cuda.replace('.', '')}.html")
    page.write_text(f'<!DOCTYPE html><a href="{wheel.name.replace("+", "%2B")}">{wheel.name}</a>')
    world.index.sdist("torch-scatter", "2.1", tiny.project(world.folder / "a", "torch_scatter", "not C++"))
    sources = tiny.project(world.folder / "b", "flash_attn_2_cuda", name="flash_attn", setup="version='2.0',")
    world.index.sdist("flash-attn", "2.0", sources)
    script = "import torch, torch_scatter, flash_attn_2_cuda as f\nprint(torch_scatter.answer + f.answer)\n"
    world.with_venv().write({"requirements.txt": "torch-scatter\nflash-attn\n", "train.py": script})
    mirror = (world.folder / "mirror").as_uri()
    assert [step["what"] for step in world.plan(kind="index") if step["needs_yes"]] == [
        "https://data.pyg.org/whl",
        "https://github.com/Dao-AILab/flash-attention",
    ]
    assert world.setup("--yes", CUEXT_WHEELS_MIRROR=mirror).ok().json["rebuilt"] == ["flash-attn==2.0"]
    assert world.run("train.py") == "43"
    assert "installing" not in world.setup("--lock", CUEXT_WHEELS_MIRROR=mirror).ok().stderr
    assert "torch_scatter-2.1" in (world.repository / "cuext.lock").read_text()


@pytest.mark.skipif(bool(ctypes.util.find_library("usb-1.0")), reason="this machine has libusb")
@pytest.mark.skipif(not shutil.which("apt-get"), reason="there is no apt")
def test_a_system_library_that_a_wheel_loads_is_fetched(world):
    loads = "import ctypes\nversion = ctypes.CDLL('libusb-1.0.so.0').libusb_get_version\n"
    world.index.wheel("viewer", "1.0", {"viewer/__init__.py": loads})
    world.with_venv().write(
        {"requirements.txt": "viewer\n", "train.py": "import viewer\nprint(viewer.version() != 0)\n"}
    )
    path = without_programs(
        world.folder / "path", world.user.variables["PATH"], lambda name: "conda" in name or "mamba" in name
    )
    world.setup(PATH=path, MAMBA_EXE=None, CONDA_EXE=None).ok()
    assert world.run("train.py") == "True"


def test_a_setup_py_that_calls_setup_several_times_gives_all_their_parts(world):
    calls = """\
        from setuptools import Extension, setup
        def module(name):
            return [Extension(name, ["binding.cpp"], define_macros=[("TORCH_EXTENSION_NAME", name)])]
        setup(name="before", py_modules=["before"])
        setup(name="slam", ext_modules=module("_slam"))
        setup(name="lie", version="0.2", packages=["lie"], package_dir={"": "third"}, ext_modules=module("_lie"))
        """
    project = tiny.project(
        world.folder / "slam", files={"setup.py": calls, "before.py": "", "third/lie/__init__.py": ""}
    )
    world.user.cuext("wheel", project, "--python", sys.executable, "--out", world.folder / "dist").ok()
    (wheel,) = (world.folder / "dist").iterdir()
    tops = {name.partition("/")[0].partition(".")[0] for name in zipfile.ZipFile(wheel).namelist()}
    assert tops == {"before", "_slam", "_lie", "lie", "slam-0"}


def test_with_no_gpu_the_imports_behind_one_that_needs_it_are_still_tried_and_mended(world):
    world.index.wheel("fused", "1.0", {"fused/__init__.py": "raise OSError('No CUDA GPUs are available')\n"})
    world.index.wheel("mesh", "1.0", {"mesh.py": "winding = 1\n"})
    world.index.wheel("mesh", "2.0")
    model = "import fused.nn as nn\nclass Field(nn.Module): pass\nfrom mesh import winding\n"
    world.with_venv().write({"requirements.txt": "fused\nmesh\n", "train.py": "import model\n", "model.py": model})
    report = world.setup(CUDA_VISIBLE_DEVICES="").ok()
    assert "not-checked" in report.ids("warning") and world.installed()["mesh"] == "1.0"


def test_a_pinned_sdist_that_does_not_compile_gives_way_to_the_next_that_does(world):
    for version, source in (("1.0", "not C"), ("1.1", "not C"), ("2.0", ""), ("3.0", "")):
        setup = (
            "import sys\nfrom setuptools import Extension, setup\n"
            f"setup(name='vectors', version='{version}', py_modules=['vectors'], "
            "ext_modules=[Extension('_v', ['v.c'])])"
        )
        module = '#include <Python.h>\nstatic PyModuleDef d = {PyModuleDef_HEAD_INIT, "_v"};\n'
        module += "PyMODINIT_FUNC PyInit__v(void) { return PyModule_Create(&d); }\n"
        files = {"setup.py": "import torch\n" + setup, "v.c": source + module, "vectors.py": "import _v\n"}
        world.index.sdist("vectors", version, projects.write(world.folder / version, files))
    world.with_venv().write({"requirements.txt": "vectors==1.0\n", "train.py": "import vectors\n"})
    evidence = world.setup().ok().finding("pin-relaxed")["evidence"]
    assert evidence == ["vectors==1.0 (requirements.txt:1) is 2.0: it does not build here"]
    assert "installing" not in world.setup("--lock").ok().stderr


def test_an_unpinned_package_is_taken_from_before_it_dropped_what_the_code_calls(world):
    for version in ("1.9", "2.0"):
        world.index.wheel("pytorch-lightning", version)
    model = "import pytorch_lightning\nclass Model:\n    def training_epoch_end(self): pass\n"
    world.with_venv().write({"requirements.txt": "pytorch-lightning\n", "train.py": model.replace("def", "pass # def")})
    world.setup().ok()
    assert world.installed()["pytorch_lightning"] == "2.0"
    world.write({"train.py": model})
    world.setup().ok()
    assert world.installed()["pytorch_lightning"] == "1.9"


def test_torchaudio_is_no_newer_than_torch_although_it_accepts_any(world):
    for version in (world.torch, "9.0"):
        world.index.wheel("torchaudio", version, requires=["torch"])
    world.index.wheel("metrics", "1.0", requires=["torchaudio"])
    world.with_venv().write({"requirements.txt": "metrics\n", "train.py": "import metrics\n"})
    world.setup().ok()
    assert world.installed()["torchaudio"] == world.torch


def test_a_download_that_fails_during_an_import_costs_no_package_its_version(world):
    world.index.wheel("metrics", "0.1")
    world.index.wheel(
        "metrics", "0.2", {"metrics.py": "import urllib.error\nraise urllib.error.URLError('no route')\n"}
    )
    world.with_venv().write({"requirements.txt": "metrics\n", "train.py": "import metrics\n"})
    assert "downloads something" in world.setup().ok().finding("not-checked")["summary"]
    assert world.installed()["metrics"] == "0.2"


def test_the_command_that_explain_gives_for_an_unbuilt_extension_cures_it(world):
    tiny.project(world.repository / "ops", "scan_cuda", name="scan")
    world.with_venv().write({"train.py": "import scan_cuda\nprint(scan_cuda.answer)\n"})
    finding = world.user.cause_of(world.user.run([world.python, "train.py"], cwd=world.repository))
    assert (finding["id"], finding["fix"]["commands"]) == ("module-not-found", ["cuext setup"])
    world.cuext("setup").ok()
    assert world.run("train.py") == "42"
