"""`cuext wheel`: what a wheel holds and claims."""

import email
import os
import re
import sys
import zipfile

import projects
import pytest
import toolchains
import torch
from harness import snapshot, words
from wheels import ARCH, only_wheel

MINOR = ".".join(torch.__version__.split(".")[:2])
LABEL = f"cu{torch.version.cuda.replace('.', '')}torch{MINOR}"
STEM = f"demo_kernels-1.2.0+{LABEL}"


def unpacked(wheel, folder):
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(folder)
    return folder


def audited(env, wheel):
    """The oldest glibc that auditwheel finds the wheel's symbol versions to allow."""
    shown = env.succeeds([sys.executable, "-m", "auditwheel", "show", wheel])
    return min(int(minor) for minor in re.findall(r'"manylinux_2_(\d+)_', shown.stdout))


def test_a_wheel_holds_the_project_and_names_its_torch(env, packaged, tmp_path):
    project, report = packaged
    wheel = only_wheel(report)
    root = unpacked(wheel, tmp_path)
    info = root / f"{STEM}.dist-info"
    metadata = email.message_from_string((info / "METADATA").read_text(encoding="utf-8"))
    assert wheel.name.startswith(f"{STEM}-cp") and metadata["Version"] == f"1.2.0+{LABEL}"
    assert sorted(metadata.get_all("Requires-Dist")) == [f"torch=={MINOR}.*", 'torchvision; extra == "fast"']
    assert "Café." in metadata.get_payload() and "demo-answer" in (info / "entry_points.txt").read_text()
    assert wheel.name.endswith(re.search("Tag: (.*)", (info / "WHEEL").read_text())[1] + ".whl")
    assert (info / "licenses/LICENSE").is_file() and (root / f"{STEM}.data/scripts/tool.sh").is_file()
    assert (root / "demo/table.txt").is_file() and not (root / "demo/libcudart.so.13").exists()
    assert "libcudart.so.13" in words(report.finding("library-left-out"))
    assert not any(str(project).encode() in content for content in filter(None, snapshot(root).values()))
    (module,) = root.glob("demo/_C*.so")
    assert re.findall(r"R(?:UN)?PATH.*\[(.*)\]", env.run(["readelf", "-d", module]).stdout)[0].startswith("$ORIGIN")


def test_the_packaging_tools_accept_it(env, packaged):
    wheel = only_wheel(packaged[1])
    claimed = int(re.search(r"manylinux_2_(\d+)_", wheel.name)[1])
    assert audited(env, wheel) <= claimed
    assert ("wheel-not-portable" in packaged[1].ids("note")) == (claimed > 28)
    env.succeeds([sys.executable, "-m", "twine", "check", "--strict", wheel])


@pytest.mark.slow
def test_a_library_that_nothing_brings_forfeits_the_tag_and_a_folder_of_this_machine_fails(env, gxx, tmp_path):
    projects.write(tmp_path, {"lib/other.cpp": "int answer() { return 7; }"})
    env.succeeds([gxx, "-shared", "-fPIC", "other.cpp", "-o", "libother.so"], cwd=tmp_path / "lib")
    linked = f"libraries=['other'], library_dirs=['{tmp_path}/lib'], runtime_library_dirs=['{tmp_path}/lib']"
    project = projects.plain(tmp_path / "a/project", sources=["src/binding.cpp"], extension=linked)
    command = ("wheel", project, *ARCH, "--out", tmp_path / "dist")
    assert "libother.so" in words(env.cuext(*command).fails("import-failed")) and not (tmp_path / "dist").exists()
    report = env.cuext(*command, LD_LIBRARY_PATH=tmp_path / "lib")
    assert "-linux_" in only_wheel(report).name and "libother.so" in words(report.finding("wheel-not-portable"))


@pytest.mark.slow
def test_a_wheel_whose_own_library_needs_a_folder_of_this_machine_is_not_written(env, gxx, tmp_path):
    linked = "libraries=['inner'], library_dirs=['demo'], extra_link_args=['-Wl,-rpath,$ORIGIN']"
    project = projects.packaged(
        tmp_path / "a/project", "package_data={'demo': ['*.so']}", sources=["src/binding.cpp"], extension=linked
    )
    sources = {"outer.cpp": "int outer() { return 7; }", "inner.cpp": "int outer(); int answer() { return outer(); }"}
    lib = projects.write(tmp_path / "lib", sources)
    link = [gxx, "-shared", "-fPIC", "-L.", f"-Wl,-rpath,{lib}", "-o"]
    env.succeeds([*link, "libouter.so", "outer.cpp"], cwd=lib)
    env.succeeds([*link, project / "demo/libinner.so", "inner.cpp", "-louter"], cwd=lib)
    assert env.evaluate_built(env.cuext("build", project, *ARCH)) == "7"
    refused = env.cuext("wheel", project, *ARCH, "--out", tmp_path / "dist").fails("wheel-invalid")
    assert "libouter.so" in words(refused) and not (tmp_path / "dist").exists()


def test_out_is_required(env):
    assert "--out" in env.cuext("wheel", "hash-encoder").fails("usage", 2)["summary"]


@pytest.mark.slow
def test_without_a_gpu_the_archs_are_torchs_own_with_ptx(env, tmp_path):
    report = env.cuext("wheel", projects.plain(tmp_path / "project"), "--out", tmp_path, CUDA_VISIBLE_DEVICES="").ok()
    own = {int(re.sub(r"\D", "", name)) for name in torch._C._cuda_getArchFlags().split()}
    names = [f"{number // 10}.{number % 10}" for number in sorted(own)]
    assert report.pairing["archs"] == [*names[:-1], names[-1] + "+PTX"]


@pytest.mark.slow
@pytest.mark.parametrize("gcc", ["12", "14"])
def test_a_fetched_gcc_reaches_manylinux_2_28_and_shares_streams_and_exceptions_with_torch(env, tmp_path, gcc):
    own = {"CUEXT_TOOLCHAIN_DIR": toolchains.FOLDER / f"fetched-gcc-{gcc}"}
    env.cuext("toolchain", "install", "--only", "gcc", "--gcc", gcc, **own).ok()
    project = projects.with_torch(tmp_path / "project")
    wheel = only_wheel(env.cuext("wheel", project, *ARCH, "--out", tmp_path, **own))
    assert wheel.name.endswith(f"-manylinux_2_28_{os.uname().machine}.whl") and audited(env, wheel) <= 28
    env.succeeds([env.python, "-m", "pip", "install", "--no-index", wheel])
    module = env.cuext("verify").ok().module["name"]
    assert env.evaluate(module, projects.TORCH_CALLS) == projects.TORCH_RESULTS
    failed = env.run([env.python, "-c", f"import torch, {module} as m; m.twice(torch.ones(1))"])
    assert failed.returncode == 1 and "x must be a CUDA tensor" in failed.stderr


@pytest.mark.slow
@pytest.mark.parametrize("make", [projects.with_own_cmake, projects.jit, projects.aged])
def test_each_kind_of_project_gives_a_reproducible_wheel(env, tmp_path, make):
    make(tmp_path / "project")
    report = env.cuext("wheel", tmp_path / "project", *ARCH, "--out", tmp_path, "--check-reproducible")
    env.succeeds([env.python, "-m", "pip", "install", "--no-index", only_wheel(report)])
    assert report.json["reproducible"] and env.evaluate(report.modules[0]["name"], "m.__file__").startswith(
        str(env.site)
    )
