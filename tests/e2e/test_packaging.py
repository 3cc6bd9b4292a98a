"""Installing cuext itself with pip. Each way compiles it again."""

import json
import shutil
import subprocess
import sys

import pytest
from harness import ROOT, committed


@pytest.fixture
def checkout(tmp_path):
    """A git repository of the working tree, which a test may delete."""
    folder = tmp_path / "checkout"
    listing = ["git", "-C", ROOT, "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    for name in subprocess.check_output(listing, text=True).split("\0"):
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    return committed(folder)


@pytest.mark.slow
@pytest.mark.parametrize("way", ["wheel", "folder", "git"])
def test_pip_gives_a_cuext_that_works_without_the_checkout(env, checkout, tmp_path, way):
    subprocess.run([sys.executable, "-m", "venv", tmp_path / "tool"], check=True)
    pip, cuext = [tmp_path / "tool/bin/python", "-m", "pip"], tmp_path / "tool/bin/cuext"
    source = f"git+{checkout.as_uri()}" if way == "git" else checkout
    if way == "wheel":
        subprocess.run([*pip, "wheel", "--quiet", checkout, "--wheel-dir", tmp_path / "dist"], check=True)
        (source,) = (tmp_path / "dist").glob("cuext-*-py3-none-linux_*.whl")
    subprocess.run([*pip, "install", "--quiet", source], check=True)
    shutil.rmtree(checkout)

    alone = env.run([cuext, "doctor", "--json"], VIRTUAL_ENV=tmp_path / "tool")
    assert json.loads(alone.stdout)["findings"][0]["id"] == "torch-missing"
    guarded = env.run([pip[0], "-c", "import cuext; cuext.guard('hash-encoder')"], PATH="/no/where")
    assert "cuext verify failed" in guarded.stderr  # so the module has found the program
    env.succeeds([cuext, "build", "hash-encoder", "--install"])
    env.succeeds([cuext, "verify", "hash-encoder"])
    assert env.evaluate("cuext_hash_encoder", "m.HashEncoder(m.GridConfig(levels=2)).output_dim") == "4"


def test_a_missing_library_is_named_with_its_install_command(tmp_path):
    hide_everything = [f"-DCMAKE_FIND_ROOT_PATH={tmp_path}", "-DCMAKE_FIND_ROOT_PATH_MODE_INCLUDE=ONLY"]
    command = ["cmake", "-S", ROOT, "-B", tmp_path / "build", "-GNinja", *hide_everything]
    process = subprocess.run(command, capture_output=True, text=True)
    assert process.returncode != 0
    assert "sudo apt-get install libcli11-dev" in process.stderr
    assert "conda install -c conda-forge cli11" in process.stderr
