"""What doctor finds in a project without compiling it."""

import projects
import pytest
from harness import committed, git, snapshot, words


@pytest.fixture
def clone(tmp_path):
    """Cloned without --recursive. Its extension needs one of its two submodules."""
    library = committed(projects.write(tmp_path / "library", {"vec/vec.h": "#define ANSWER 42\n"}))
    origin = tmp_path / "origin"
    projects.plain(origin / "ext", extension="include_dirs=[os.path.join(here, '../third party/vec')]")
    projects.write(origin, {"ext/src/answer.h": "#include <vec/vec.h>\n"})
    committed(origin)
    git(origin, "submodule", "add", library, "third party/vec")
    git(origin, "submodule", "add", library, "viewer")
    git(origin, "commit", "-m", "submodules")
    git(tmp_path, "clone", origin, "clone")
    return tmp_path / "clone"


def test_an_empty_submodule_is_an_error_only_if_the_build_needs_it(env, clone):
    assert "viewer" not in words(env.cuext("build", clone / "ext").fails("submodule-missing"))
    env.cuext("doctor", clone / "ext", CPATH=clone.parent / "library").ok()
    report = env.cuext("doctor", clone)
    finding = report.fails("submodule-missing")
    assert "third party/vec" in finding["summary"] and report.ids("warning") == ["submodule-missing"]
    env.apply_fix(finding, GIT_ALLOW_PROTOCOL="file")
    env.cuext("doctor", clone, "--strict").ok()


def test_removed_api_is_traced_to_its_lines(env, tmp_path):
    source = """\
        #include <THC/THC.h>
        #include <torch/extension.h>
        // AT_CHECK in a comment
        void f(at::Tensor x) {
          AT_CHECK(x.defined(), "THCudaCheck in a text");
          AT_DISPATCH_FLOATING_TYPES(
              x.type(), "f", [] {});
          THCudaTensor_addmm(beyond_repair);
        }
    """
    projects.write(projects.plain(tmp_path), {"src/kernel.cu": source})
    before = snapshot(tmp_path)
    report = env.cuext("doctor", tmp_path)
    report.fails("removed-torch-api")
    places = {
        each["severity"]: [line.split(": ")[0] for line in each["evidence"]]
        for each in report.findings
        if each["id"] == "removed-torch-api"
    }
    assert places == {"error": ["src/kernel.cu:8"], "warning": [f"src/kernel.cu:{number}" for number in (1, 5, 7)]}
    assert snapshot(tmp_path) == before


def test_api_that_the_project_guards_or_defines_is_no_error(env, tmp_path):
    source = """\
        #include <THC/THCAtomics.cuh>
        #if TORCH_VERSION_MAJOR < 2
        #include <THC/THC.h>
        #endif
        #define AT_CHECK TORCH_CHECK
        void f(at::Tensor x) { AT_CHECK(x.type().is_cuda()); AT_DISPATCH_ALL_TYPES(x.scalar_type(), "f", [] {}); }
    """
    projects.write(projects.plain(tmp_path), {"src/kernel.cu": source})
    finding = env.cuext("doctor", tmp_path, "--strict").ok().finding("removed-torch-api")
    assert (finding["severity"], len(finding["evidence"])) == ("note", 1)


def test_a_pinned_arch_that_nvcc_dropped(env, tmp_path):
    flags = "extra_compile_args={'cxx': [], 'nvcc': ['-gencode=arch=compute_30,code=sm_30']}"
    assert env.cuext("doctor", projects.plain(tmp_path / "a", extension=flags)).ids("warning") == [
        "arch-unsupported-by-nvcc"
    ]
    listed = projects.plain(tmp_path / "b", before='os.environ["TORCH_CUDA_ARCH_LIST"] = "3.0+PTX;8.0"')
    assert "setup.py:6" in env.cuext("doctor", listed).ok().finding("arch-unsupported-by-nvcc")["summary"]


def test_a_project_that_only_compiles_at_run_time(env, tmp_path):
    backend = "from torch.utils.cpp_extension import load\n# was -std=c++11\nflags = ['-O3', '-std=c++14']\n"
    projects.write(tmp_path, {"grid/backend.py": backend, "grid/grid.cu": "float f() { return FLT_MAX; }\n"})
    report = env.cuext("doctor", tmp_path).ok()
    assert report.finding("cxx-standard-too-old")["evidence"] == ["grid/backend.py:3: -std=c++14"]
    assert "<cfloat>" in words(report.finding("missing-std-include"))


@pytest.mark.parametrize(("version", "warnings"), [("1.6.0", ["taichi-autodiff-bug"]), ("1.7.0", [])])
def test_a_package_with_a_known_defect(env, tmp_path, version, warnings):
    """Taichi's metadata stands in for it."""
    projects.write(env.site, {f"taichi-{version}.dist-info/METADATA": f"Name: taichi\nVersion: {version}\n"})
    report = env.cuext("doctor", projects.write(tmp_path, {"train.py": "import taichi\n"})).ok()
    assert report.ids("warning") == warnings
    assert all("'taichi>=1.7'" in report.finding(name)["fix"]["commands"][0] for name in warnings)


def test_plain_pip_is_judged_for_the_project_too(env, tmp_path):
    def obstacles(*project):
        return env.cuext("doctor", *project, TORCH_CUDA_ARCH_LIST="8.0").json["plain"]["obstacles"]

    of_machine = obstacles()
    assert obstacles(projects.plain(tmp_path / "sound")) == of_machine
    added = set(obstacles(projects.aged(tmp_path / "aged") / "ext")) - set(of_machine)
    assert added == {"cxx-standard-too-old", "removed-torch-api", "arch-unsupported-by-nvcc"}


def test_a_submodule_that_cmake_always_adds_is_needed(env, tmp_path):
    project = projects.with_own_cmake(tmp_path / "project")
    added = "if(WITH_VIEWER)\n  add_subdirectory(viewer)\nendif()\nadd_subdirectory(${PROJECT_SOURCE_DIR}/deps/vec)\n"
    with (project / "CMakeLists.txt").open("a") as lists:
        lists.write(added)
    listed = "".join(f'[submodule "{name}"]\npath = {name}\n' for name in ("viewer", "deps/vec"))
    projects.write(project, {".gitmodules": listed})
    for command in ("doctor", "build"):
        finding = env.cuext(command, project).fails("submodule-missing")
        assert "deps/vec" in finding["summary"] and "viewer" not in words(finding)


def test_a_repository_s_build_says_how_to_do_without_an_extension(env, clone):
    assert "ext needs it; to do without" in words(env.cuext("build", clone).fails("submodule-missing"))
