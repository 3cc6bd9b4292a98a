"""Files that are too large, too deep or no files at all get a refusal; those within the limits are read."""

import base64
import hashlib
import os
import shutil
import subprocess
import zipfile

import projects
import pytest
import wheels
from harness import BINARY, ROOT, Report, words

DEEP = 100_000
# How each file is handed over, the finding that refuses it, and its limit in MiB.
READERS = {
    "cuext.toml": (["doctor"], "config-invalid", 1),
    "aliases.toml": (["build", ".", "--as", "old"], "config-invalid", 1),
    "cuext.lock": (["build", ".", "--locked"], "lock-invalid", 64),
    "facts.json": (["doctor", "--from", "facts.json"], "facts-invalid", 64),
}


def sparse(file, size):
    with open(file, "ab") as stream:
        stream.truncate(size)


def refusal(env, name):
    (env.cwd / "setup.py").touch()
    arguments, finding, _ = READERS[name]
    summary = env.cuext(*arguments).fails(finding, 2)["summary"]
    assert name in summary
    return summary


@pytest.mark.parametrize("name", READERS)
def test_a_file_that_is_too_large(env, name):
    limit = READERS[name][2]
    for size in ((limit << 20) + 1, 1 << 36):
        sparse(env.cwd / name, size)
        assert f"larger than {limit} MiB" in refusal(env, name)


@pytest.mark.parametrize("name", READERS)
def test_a_file_that_is_too_deep(env, name):
    toml = ["a." * DEEP + "a = 1", "[" + "a." * DEEP + "a]", "a = " + "[" * DEEP, "a = " + "{a.a.a = " * DEEP]
    for text in ['{"kind": ' + "[" * DEEP + "]" * DEEP + "}"] if name.endswith(".json") else toml:
        (env.cwd / name).write_text("\n" + text)
        assert "line 2: it is nested more than 100 levels deep" in refusal(env, name)


@pytest.mark.parametrize("name", READERS)
@pytest.mark.parametrize(
    ("make", "said"),
    [
        (os.mkfifo, "a pipe or a device"),
        (lambda path: path.symlink_to("/dev/zero"), "a pipe or a device"),
        (lambda path: path.symlink_to("gone"), "a link to nothing"),
        (os.mkdir, "a folder"),
    ],
)
def test_a_file_that_is_none(env, name, make, said):
    make(env.cwd / name)
    assert said in refusal(env, name)


def test_a_config_that_is_masked_or_just_within_its_limit(env):
    doctor = ["doctor", "--from", ROOT / "tests/facts/nvcc11-gcc10.3.json"]
    config = env.cwd / "cuext.toml"
    config.write_text('arch = "7.5" #'.ljust(1 << 20, "["))
    assert env.cuext(*doctor).pairing["archs"] == ["7.5"]
    config.unlink()
    config.symlink_to(os.devnull)
    assert env.cuext(*doctor).pairing["archs"] == ["8.6"]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (f"python = {['3.12'] * 5000}\ntorch = {['2.8'] * 5000}\ncuda = {['12.8'] * 5000}", "10000 cells"),
        ("python = '3.12'\ntorch = '2.8'\nexclude = [" + "{torch = '2.4'}," * 1001 + "]", "1000 exclusions"),
    ],
    ids=["cells", "exclusions"],
)
def test_a_matrix_that_would_take_for_ever(env, text, said):
    (env.cwd / "cuext.toml").write_text("[matrix]\n" + text)
    assert f"has more than {said}" in env.cuext("doctor").fails("config-invalid", 2)["summary"]


def test_a_log_may_be_a_pipe_but_no_endless_device(env):
    assert "is a device" in env.cuext("explain", "/dev/zero").fails("io-error", 2)["summary"]
    explain = {"args": [BINARY, "explain", "--json"], "env": env.variables, "capture_output": True, "text": True}
    with open("/dev/zero") as zeros:
        Report(subprocess.run(**explain, stdin=zeros)).fails("io-error", 2)
    assert subprocess.run(**explain, stdin=subprocess.DEVNULL).returncode == 0
    explain["args"].append("/dev/stdin")
    piped = subprocess.run(**explain, input="CUDA error: no kernel image is available for execution on the device")
    assert Report(piped).findings[0]["id"] == "no-kernel-image"


@pytest.mark.parametrize("command", ["doctor", "build"])
def test_a_source_that_is_too_large(env, tmp_path, command):
    sparse(projects.plain(tmp_path) / "src/answer.h", 1 << 36)
    assert (
        f"{tmp_path}/src/answer.h is larger than 256 MiB"
        in env.cuext(command, tmp_path).fails("io-error", 2)["summary"]
    )


def test_sources_may_nest_as_deeply_as_they_like(env, tmp_path):
    files = {f"h{i}.h": f'#include "h{i + 1}.h"\n' for i in range(2000)}
    table = "float weights[] = {" + "-0.5f, " * DEEP + "};\n"
    files["h2000.h"] = "#if A\n" * DEEP + "(" * DEEP + "\n" + "#endif\n" * DEEP + table + "#include <THC/Gone.h>\n"
    projects.write(tmp_path, {**files, "kernel.cu": '#include "h0.h"\n', "train.py": ""})
    os.mkfifo(tmp_path / "pipe.cu")
    os.mkfifo(tmp_path / "pipe.py")
    (tmp_path / "loop").symlink_to(".")
    assert f"h2000.h:{2 * DEEP + 3}: THC/Gone.h" in words(env.cuext("doctor", tmp_path).finding("removed-torch-api"))


def test_verify_passes_over_a_python_file_that_is_too_large(env, packaged, tmp_path):
    shutil.unpack_archive(wheels.only_wheel(packaged[1]), env.site, "zip")
    sparse(projects.write(tmp_path / "user", {"train.py": "import demo\n"}) / "table.py", 1 << 36)
    report = env.cuext("verify", tmp_path / "user").ok()
    assert "table.py: it is larger than 16 MiB" in "\n".join(map(words, report.findings))


@pytest.mark.parametrize(
    ("make", "said"),
    [
        (lambda file: file.write_text("[" * DEEP + "]" * DEEP), "nested more than 100 levels"),
        (lambda file: sparse(file, 1 << 36), "larger than 256 MiB"),
        (os.mkfifo, "not a regular file"),
    ],
    ids=["deep", "large", "pipe"],
)
def test_an_index_past_the_limits_is_passed_over(env, tmp_path, make, said):
    make(tmp_path / "cuext-index.json")
    report = env.cuext("build", projects.plain(env.cwd), "--prebuilt", tmp_path.as_uri(), "--nvcc", "/none")
    assert said in words(report.finding("index-unreadable"))


def test_a_wheel_past_the_limits_spoils_no_other(env, tmp_path):
    manifests = {
        "good": "{}",
        "deep": "[" * 500 + "]" * 500,
        "deeper": "[" * DEEP,
        "nan": "NaN",
        "large": " " * (17 << 20),
    }
    for name, manifest in manifests.items():
        info = f"{name}-1.dist-info"
        files = {f"{info}/METADATA": f"Name: {name}\nVersion: 1\n", f"{info}/cuext-wheel.json": manifest}
        with zipfile.ZipFile(tmp_path / f"{name}-1-py3-none-any.whl", "w", zipfile.ZIP_DEFLATED) as wheel:
            record = ""
            for file, text in files.items():
                wheel.writestr(file, text)
                digest = base64.urlsafe_b64encode(hashlib.sha256(text.encode()).digest()).decode().rstrip("=")
                record += f"{file},sha256={digest},{len(text)}\n"
            wheel.writestr(f"{info}/RECORD", record)
    os.mkfifo(tmp_path / "pipe-1-py3-none-any.whl")
    report = env.cuext("index", tmp_path)
    assert report.ids("error") == ["wheel-damaged"] * 4
    assert [page.parent.name for page in tmp_path.glob("any/*/index.html")] == ["good"]


def test_a_wheel_that_is_too_large_is_not_read(env, packaged, tmp_path):
    wheel = wheels.only_wheel(packaged[1])
    sparse(tmp_path / wheel.name, 1 << 36)
    with open(tmp_path / wheel.name, "ab") as stream:
        stream.write(wheel.read_bytes())  # a zip file may start with anything
    assert "larger than 16 GiB" in words(env.cuext("index", tmp_path).fails("wheel-damaged"))

    with zipfile.ZipFile(tmp_path / wheel.name, "w") as archive:
        archive.writestr("demo-1.dist-info/RECORD", "")
        archive.writestr("demo/table.bin", "")
        archive.getinfo("demo/table.bin").file_size = 1 << 36
    assert "unpacks to more than 16 GiB" in words(env.cuext("index", tmp_path).fails("wheel-damaged"))
