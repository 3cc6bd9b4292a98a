from pathlib import Path

import projects
import pytest


def build(env, project, out, *flags):
    """Return the report, and the header mode that the binary records for each source."""
    report = env.cuext("build", project, "--out", out, *flags)
    lines = Path(report.module["path"]).read_bytes().split(b"provenance\theaders ")[1:]
    return report, dict(line.partition(b"\n")[0].decode().split("\t") for line in lines)


def test_an_aged_project_builds_narrow_and_keeps_torch_s_behaviour(env, tmp_path):
    report, modes = build(env, projects.with_torch(tmp_path / "project"), tmp_path / "out")
    assert modes == {"src/binding.cpp": "narrow", "src/twice.cu": "narrow"}
    assert report.ids("warning") == ["cxx-standard-too-old"]
    assert env.evaluate("_twice", projects.TORCH_CALLS, cwd=tmp_path / "out") == projects.TORCH_RESULTS


@pytest.mark.slow
def test_the_full_headers_give_the_same_behaviour_and_gpu_code(env, tmp_path):
    project = projects.with_torch(tmp_path / "project")
    narrow, _ = build(env, project, tmp_path / "narrow")
    full, modes = build(env, project, tmp_path / "full", "--full-headers")
    assert set(modes.values()) == {"full"}
    assert env.evaluate("_twice", projects.TORCH_CALLS, cwd=tmp_path / "full") == projects.TORCH_RESULTS
    assert env.machine_code(narrow.module["path"]) == env.machine_code(full.module["path"])


def test_core_headers_and_the_host_compiler_keep_the_behaviour_of_a_cu_file(env, tmp_path):
    report, modes = build(env, projects.core(tmp_path / "project"), tmp_path / "out")
    assert modes == {"core.cu": "narrow"} and "(core headers, host compiler)" in report.stderr
    assert env.evaluate("_core", projects.CORE_CALLS, cwd=tmp_path / "out") == projects.CORE_RESULTS


@pytest.mark.slow
def test_nvcc_with_the_full_headers_gives_that_behaviour_too(env, tmp_path):
    report, _ = build(env, projects.core(tmp_path / "project"), tmp_path / "out", "--full-headers")
    assert "(full headers)" in report.stderr
    assert env.evaluate("_core", projects.CORE_CALLS, cwd=tmp_path / "out") == projects.CORE_RESULTS


def test_falls_back_to_the_full_headers_by_itself(env, tmp_path):
    source = """
    #include <ATen/ATen.h>
    #define JOIN(a, b) a##b
    int answer() { return at::JOIN(cum, sum)(at::ones({2}), 0)[1].item<int>(); }
    """
    project = projects.write(projects.plain(tmp_path / "p", sources=["src/binding.cpp", "a.cpp"]), {"a.cpp": source})
    report, modes = build(env, project, tmp_path / "out")
    assert modes["a.cpp"] == "full"
    assert "cumsum" in report.finding("full-headers")["evidence"][0]
    (notice,) = (line for line in report.stderr.splitlines() if "trying more" in line)
    assert "a.cpp:4" in notice and "cumsum" in notice
    assert env.evaluate("_demo", "m.answer", cwd=tmp_path / "out") == "2"


@pytest.mark.parametrize(
    ("name", "slip"),
    [
        ("a.cpp", "return valeu;"),
        pytest.param("a.cpp", "return value }", marks=pytest.mark.slow),
        pytest.param("a.cpp", "return at::ones({2}).nuemll();", marks=pytest.mark.slow),
        pytest.param("a.cu", "return valeu;", marks=pytest.mark.slow),
        pytest.param("a.cu", "value = 2 return value;", marks=pytest.mark.slow),
    ],
)
def test_a_slip_is_not_compiled_again_with_more_headers(env, tmp_path, name, slip):
    kernel = "__global__ void idle() {}" if name.endswith(".cu") else ""
    source = f"#include <ATen/ATen.h>\n{kernel}\nint answer() {{ int value = 1; {slip} }}\n"
    project = projects.write(projects.plain(tmp_path / "p", sources=[name]), {name: source})
    report = env.cuext("build", project)
    assert report.fails("compile-failed")["evidence"][0].startswith((f"{project}/{name}:3:", f"{project}/{name}(3)"))
    assert "trying more" not in report.stderr


@pytest.mark.slow
def test_a_name_like_one_of_torch_utils_still_gets_the_core_headers(env, tmp_path):
    source = "#include <torch/torch.h>\nint get_num_blocks() { return 4; }\nint answer() { return get_num_blocks(); }\n"
    project = projects.write(projects.plain(tmp_path / "p", sources=["src/binding.cpp", "a.cpp"]), {"a.cpp": source})
    assert "compiled a.cpp (core headers)" in env.cuext("build", project).ok().stderr


def test_the_core_headers_serve_a_parallel_loop_and_its_bindings_are_told_apart(env, tmp_path):
    files = {
        "sum.cpp": """
            #include <torch/extension.h>
            int64_t sum(at::Tensor x) {
              const auto part = [](int64_t begin, int64_t end, int64_t) { return end - begin; };
              return at::parallel_reduce(0, x.numel(), 1, int64_t{0}, part, std::plus<>()) + x.device().index();
            }
            """,
        "binding.cpp": """
            #include <torch/extension.h>
            int64_t sum(at::Tensor x);
            PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("sum", &sum); }
            """,
        "setup.py": projects.setup_py(["sum.cpp", "binding.cpp"], "_sum", extension="extra_compile_args=['-O3']"),
    }
    report, _ = build(env, projects.write(tmp_path / "p", files), tmp_path / "out")
    assert "sum.cpp (core headers)" in report.stderr and "binding.cpp (core headers, only bindings)" in report.stderr
    assert env.evaluate("torch", "__import__('_sum').sum(m.ones(43))", cwd=tmp_path / "out") == "42"


@pytest.mark.slow
def test_a_macro_that_only_wider_headers_define_is_no_slip(env, tmp_path):
    """The unknown macro shows as an unknown name that no preprocessed header spells."""
    source = """
    #include <torch/extension.h>
    #define JOIN(a, b) a##b
    int answer() { JOIN(REC, ORD_USER_SCOPE)("answer"); return 3; }
    """
    project = projects.write(projects.plain(tmp_path / "p", sources=["src/binding.cpp", "a.cpp"]), {"a.cpp": source})
    report, _ = build(env, project, tmp_path / "out")
    assert "RECORD_USER_SCOPE" in report.stderr
    assert env.evaluate("_demo", "m.answer", cwd=tmp_path / "out") == "3"


@pytest.mark.slow
def test_falls_back_to_all_of_torch_s_extension_header_too(env, tmp_path):
    source = """
    #include <torch/extension.h>
    #define JOIN(a, b) a##b
    torch::Tensor hidden(torch::Tensor x) { return torch::JOIN(cum, sum)(x, 0); }
    PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("hidden", &hidden); }
    """
    project = projects.write(tmp_path / "p", {"a.cpp": source, "setup.py": projects.setup_py(["a.cpp"], "_hidden")})
    report, modes = build(env, project, tmp_path / "out")
    assert modes == {"a.cpp": "full"}
    assert "cumsum" in report.finding("full-headers")["evidence"][0]
    assert env.evaluate("_hidden", "m.hidden(torch.ones(2)).tolist()", cwd=tmp_path / "out") == "[1.0, 2.0]"


@pytest.mark.slow
def test_an_operator_library_with_no_python_entry_point(env, tmp_path):
    source = """
    #include <torch/all.h>
    #include <torch/library.h>
    at::Tensor shift(const at::Tensor& x) { return at::add(x, 1); }
    TORCH_LIBRARY(demo, m) { m.def("shift", &shift); }
    """
    project = projects.write(tmp_path / "p", {"a.cpp": source, "setup.py": projects.setup_py(["a.cpp"], "_ops")})
    report, modes = build(env, project, tmp_path / "out")
    assert modes == {"a.cpp": "narrow"}
    call = f"m.ops.load_library({report.module['path']!r}) or m.ops.demo.shift(m.ones(1)).item()"
    assert env.evaluate("torch", call) == "2.0"
