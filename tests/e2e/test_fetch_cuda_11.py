"""Fetching CUDA 11 with the real apt, from servers of the tests whose toolkits are empty files."""

import base64
import json
import os
import platform
import shutil

import cuda_sources
import pytest
import tomllib
import wheels
from cuda_sources import PLATFORM, apt_settings, publish, small_toolkit
from harness import ROOT, snapshot, words
from wheels import served

needs_debian = pytest.mark.skipif(platform.freedesktop_os_release()["ID"] != "debian", reason="this is not Debian")
UNSIGNED = ('Acquire::AllowInsecureRepositories "true"', 'APT::Get::AllowUnauthenticated "true"')


@pytest.fixture
def tools(tmp_path):
    return tmp_path / "tool chains"


@pytest.fixture
def mirror(tmp_path):
    return publish(tmp_path / "mirror", "11.8.0", "11.8.89", small_toolkit("11.8.89"))


@pytest.fixture
def install(bare_env, tools, tmp_path):
    """With an apt that has no sources, unless one is given, and no compiler, so that it ends after the fetch."""

    def run(place, *options, **variables):
        variables = {
            **apt_settings(tmp_path / "no apt", ""),
            "no_proxy": "*",
            "CUEXT_TOOLCHAIN_DIR": tools,
            **variables,
        }
        options = options if "--locked" in options else ("--only", "cuda", *(options or ("--cuda", "11.8")))
        return bare_env.cuext(
            "toolchain", "install", *options, "--host-compiler", "/none", CUEXT_CUDA_MIRROR=place, **variables
        )

    return run


def fetched(report):
    report.fails("host-compiler-missing")
    (toolkit,) = (each for each in report.json["toolchains"] if each["kind"] == "cuda")
    return toolkit


def test_the_archives_become_one_toolkit_which_then_needs_no_server(install, mirror, tools):
    with served(mirror) as url:
        toolkit = fetched(install(url))
    assert (toolkit["source"], toolkit["version"]) == ("archives", "11.8.89")
    listed = json.loads((mirror / "redistrib_11.8.0.json").read_text())
    assert f"cuda_nvcc-11.8.89-{listed['cuda_nvcc'][PLATFORM]['sha256']}" in toolkit["packages"]
    root = tools / "cuda-11.8"
    libraries = ["libcublas.so", "libcublas.so.11", "libcudart.so", "libcudart.so.11.0", "libcudart_static.a", "stubs"]
    assert sorted(os.listdir(root / "lib64")) == libraries
    assert sorted(os.listdir(root / "licenses")) == ["cuda_cudart", "cuda_nvcc", "cuda_profiler_api", "libcublas"]
    assert fetched(install(url)) == toolkit


def test_a_release_without_archives_gets_the_next_one_and_a_warning(install, tmp_path):
    report = install(publish(tmp_path / "mirror", "11.4.4", "11.4.152", small_toolkit("11.4.152")), "--cuda", "11.3")
    assert fetched(report)["version"] == "11.4.152"
    assert "11.3" in report.finding("cuda-toolkit-missing")["summary"]


@pytest.mark.parametrize("release", ["10.2", "11.9"])
def test_a_release_that_has_no_source_recommends_no_command(install, mirror, release):
    assert install(mirror, "--cuda", release).fails("cuda-toolkit-missing")["fix"]["commands"] == []


def test_an_archive_with_another_hash_is_refused_and_apt_is_not_tried(install, mirror, tools):
    cuda_sources.archive(mirror, "cuda_cudart", "11.8.89", {"include/cuda_runtime.h": "changed"})
    said = words(install(mirror).fails("fetch-failed"))
    assert "cuda_cudart" in said and "SHA-256" in said and "also:" not in said
    assert list(tools.iterdir()) == []


@pytest.mark.parametrize("files", [{"../../../outside": ""}, {"out": ("link", "../../.."), "out/outside": ""}])
def test_an_archive_writes_nothing_outside_its_folder(install, tmp_path, files):
    mirror = publish(tmp_path / "mirror", "11.8.0", "11.8.89", {"cuda_nvcc": files})
    assert "leads out of the folder" in words(install(mirror).fails("fetch-failed"))
    assert not list(tmp_path.rglob("outside"))


@pytest.mark.parametrize(
    ("text", "said"),
    [("<html>Log in", "not JSON"), ("[]", "no archive of cuda_nvcc"), ('{"cuda_nvcc": {}}', "no archive of cuda_nvcc")],
)
def test_a_manifest_that_is_none(install, mirror, text, said):
    (mirror / "redistrib_11.8.0.json").write_text(text)
    assert said in words(install(mirror).fails("fetch-failed"))


@pytest.mark.parametrize("place", ["nowhere", "ftp://me:sesame@127.0.0.1:1/", "http://me:sesame/x@127.0.0.1:1/"])
def test_a_mirror_that_is_no_place(install, place):
    report = install(place)
    assert "CUEXT_CUDA_MIRROR" in report.fails("usage", 2)["summary"] and "sesame" not in report.text + report.stderr


def test_a_mirror_s_password_goes_only_to_the_mirror(install, mirror):
    seen = {"mirror": set(), "storage": set()}

    class Storage(wheels.Quiet):
        def do_GET(self):
            seen["storage"].add(self.headers["Authorization"])
            super().do_GET()

    class Mirror(wheels.Quiet):
        def do_GET(self):
            seen["mirror"].add(self.headers["Authorization"])
            self.send_response(308)
            self.send_header("Location", storage + self.path)
            self.end_headers()

    with served(mirror, Storage) as storage, served(mirror, Mirror) as url:
        report = install(url.replace("//", "//me:sesame@"))
    assert fetched(report) and "sesame" not in report.text + report.stderr
    assert seen == {"mirror": {"Basic " + base64.b64encode(b"me:sesame").decode()}, "storage": {None}}


def write_lock(folder, toolkit):
    """Lock the toolkit, and a gcc that is there already."""
    gcc = {"kind": "gcc", "version": "11.4.0", "source": "conda-forge", "packages": ["gxx_impl-11.4.0-h0"]}
    tables = "".join(
        f'[packages.{each["kind"]}]\nsource = "{each["source"]}"\nversion = "{each["version"]}"\n'
        f"list = {json.dumps(each['packages'])}\n"
        for each in (toolkit, gcc)
    )
    tools = '[toolchain]\nnvcc = "11.8.89"\nhost-compiler = "gcc 11.4.0"\n'
    (folder / "cuext.lock").write_text(f'schema = 1\narchs = ["8.0"]\n{tools}[abi]\n{tables}')
    return gcc


@pytest.fixture
def install_locked(install, bare_env, tools, gxx):
    def run(toolkit, place, **variables):
        shutil.rmtree(tools)
        (tools / "gcc-11/bin").mkdir(parents=True)
        (tools / f"gcc-11/bin/{platform.machine()}-conda-linux-gnu-g++").symlink_to(gxx)
        manifest = {"schema": 1, **write_lock(bare_env.cwd, toolkit)}
        (tools / "gcc-11/cuext-toolchain.json").write_text(json.dumps(manifest))
        return install(place, "--locked", **variables)

    return run


def test_a_lock_pins_the_hashes_of_the_archives(install, install_locked, mirror):
    toolkit = fetched(install(mirror))
    assert fetched(install_locked(toolkit, mirror))["packages"] == toolkit["packages"]
    publish(mirror, "11.8.0", "11.8.89", {**small_toolkit("11.8.89"), "libcublas": {"lib/libcublas.so.11": "other"}})
    assert "does not list libcublas-" in words(install_locked(toolkit, mirror).fails("fetch-failed"))


@pytest.fixture(scope="module")
def debian(tmp_path_factory):
    rows = tomllib.loads((ROOT / "presets/packages.toml").read_text())["fetch"]["apt"]
    return cuda_sources.debian_mirror(tmp_path_factory.mktemp("mirrors") / "debian", rows[0]["packages"])


@needs_debian
def test_apt_serves_where_the_archives_are_out_of_reach(install, install_locked, debian, tools, tmp_path):
    """The user's sources lack non-free, apt has no lists, and its settings name a release and a hook."""
    hook = f'APT::Update::Post-Invoke {{ "touch {tmp_path}/apt/hooked"; }}'
    with served(debian.parent) as url:
        sources = f"deb {url}/debian trixie main\n"
        apt = apt_settings(tmp_path / "apt", sources, *UNSIGNED, hook, 'APT::Default-Release "trixie"')
        before = snapshot(tmp_path / "apt")
        report = install(url + "/nothing", "--cuda", "11.7", **apt)
        toolkit = fetched(report)
        assert toolkit["source"] == "apt" and "nvidia-cuda-dev=11.8.89~1" in toolkit["packages"]
        assert "404" in report.stderr and "11.7" in report.finding("cuda-toolkit-missing")["summary"]
        assert snapshot(tmp_path / "apt") == before
        root = tools / "cuda-11.8"
        assert (root / "nvvm/bin/cicc").is_file() and sorted(os.listdir(root / "lib64")) == ["libcublas.so", "stubs"]
        assert (root / "lib64/libcublas.so").is_file()

        assert fetched(install_locked(toolkit, "http://127.0.0.1:1", **apt))["packages"] == toolkit["packages"]
        install_locked({**toolkit, "packages": ["hello=1.0"]}, url, **apt).fails("lock-invalid", 2)


@needs_debian
def test_where_both_fail_both_are_named(install, debian, tmp_path):
    with served(debian.parent) as url:
        apt = apt_settings(tmp_path / "apt", f"deb {url}/debian bookworm main\n")
        finding = install("http://127.0.0.1:1", **apt).fails("fetch-failed")
    assert "refused" in words(finding) and "not signed" in words(finding)
    assert "CUEXT_CUDA_MIRROR" in finding["fix"]["text"]


@pytest.mark.parametrize(("release", "commands"), [("11.3", ["cuext toolchain install --cuda 11.3"]), ("10.2", [])])
def test_explain_recommends_only_a_fetch_that_can_work(bare_env, release, commands):
    log = f"The detected CUDA version (12.4) mismatches the version that was used to compile PyTorch ({release})."
    assert bare_env.explain(log).finding("cuda-torch-mismatch")["fix"]["commands"] == commands
