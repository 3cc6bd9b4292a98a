"""Compilers that die, and sources, tools and cache entries that change under cuext.

The compiler is the real g++ behind a script, which lets a test act at the moment at which a source is compiled.
"""

import os
import shutil
from pathlib import Path

import projects
import pytest
import stand_ins
from harness import BINARY, words, write_program

SOURCES = ("src/binding.cpp", "src/answer.cpp")
ANSWER = '#include "answer.h"\nint answer() { return ANSWER; }\n'


@pytest.fixture(scope="module")
def hooked(tmp_path_factory, gxx):
    script = f'real={gxx}\n[ -z "$HOOK" ] || . "$HOOK"\nexec "$real" "$@"'
    return write_program(tmp_path_factory.mktemp("hooked") / "g++", script)


@pytest.fixture
def build(env, hooked, tmp_path):
    """Builds, with each `pattern: script` run in the place of a compiler whose arguments match."""

    def run(project, hooks=None, *flags, **variables):
        cases = "".join(f"*{pattern}*) {script};;\n" for pattern, script in (hooks or {}).items())
        (tmp_path / "hook").write_text(f'here={tmp_path}\ncase "$*" in\n{cases}esac\n')
        return env.cuext("build", project, "--host-compiler", hooked, *flags, HOOK=tmp_path / "hook", **variables)

    return run


def once(script):
    return f'if mkdir "$here/done" 2>/dev/null; then {script}; fi'


def after_compiling(script):
    return once(f'"$real" "$@" || exit; {script}; exit')


def host_only(folder, answer, sources=SOURCES, **parts):
    return projects.write(projects.plain(folder, sources=sources, answer=answer, **parts), {"src/answer.cpp": ANSWER})


def answer(env, report):
    """The module needs torch's libraries at most, so the seconds of its import are saved."""
    script = "import _demo; print(_demo.answer)"
    process = env.succeeds([env.python, "-c", script], cwd=Path(report.module["path"]).parent)
    return int(process.stdout)


DEATHS = {"killed": "kill -9 $$", "refused": "ulimit -d 3000"}


@pytest.mark.parametrize(
    ("source", "death", "value"),
    [("kernel.cu", "killed", 7101), ("answer.cpp", "refused", 7102)],
)
@pytest.mark.slow
def test_a_compiler_that_runs_out_of_memory_is_retried(env, build, tmp_path, source, death, value):
    project = host_only(tmp_path / "project", value, ["src/binding.cpp", f"src/{source}"])
    report = build(project, {source: once(DEATHS[death])}, "-j2")
    assert answer(env, report) == value
    assert source in report.finding("compiler-out-of-memory")["summary"] and "out of memory" in report.stderr
    again = build(project)
    assert again.module["cached"] and "compiler-out-of-memory" not in again.ids("warning")


def test_a_linker_that_runs_out_of_memory_is_retried(env, build, tmp_path):
    report = build(host_only(tmp_path / "project", 7103), {"note.s": once(DEATHS["killed"])})
    assert answer(env, report) == 7103
    assert "the link of _demo" in report.finding("compiler-out-of-memory")["summary"]


@pytest.mark.slow
def test_a_trial_that_is_killed_once_is_no_verdict_on_the_compiler(env, build, tmp_path):
    hooks = {"trial.cu": once(DEATHS["killed"])}
    report = build(host_only(tmp_path / "project", 7106), hooks, CUEXT_CACHE_DIR=tmp_path / "cache")
    assert (tmp_path / "done").exists() and answer(env, report) == 7106


def test_memory_for_one_compiler_is_enough(env, build, tmp_path):
    parts = {f"src/part{i}.cpp": f"int part{i}() {{ return 7104; }}\n" for i in range(4)}
    project = projects.write(host_only(tmp_path / "project", 7104, [*SOURCES, *parts]), parts)
    # The first to start waits until a second has died beside it.
    script = (
        'mkdir "$here/running" 2>/dev/null || { touch "$here/died"; kill -9 $$; }; '
        'until [ -e "$here/died" ]; do sleep 0.05; done; "$real" "$@"; rmdir "$here/running"; exit'
    )
    report = build(project, {"src/part": script}, "-j4")
    assert answer(env, report) == 7104 and "compiler-out-of-memory" in report.ids("warning")


@pytest.mark.slow
def test_a_compiler_that_dies_alone_too_is_explained(env, build, tmp_path):
    project = host_only(tmp_path / "project", 7105)
    finding = build(project, {"answer.cpp": DEATHS["killed"]}, "-j2").fails("compiler-out-of-memory")
    assert f"{project}/src/answer.cpp" in words(finding) and "only job" in words(finding)
    assert "swap" in finding["fix"]["text"]
    assert answer(env, build(project)) == 7105


def test_an_edit_during_the_build_is_told_and_not_claimed(env, build, tmp_path):
    project = host_only(tmp_path / "project", 7110)
    edit = f"echo '#define ANSWER 7111' > {project}/src/answer.h"
    report = build(project, {"answer.cpp": once(edit)}, "--out", env.cwd)
    assert answer(env, report) == 7110 and report.finding("stale-binary")["evidence"] == ["src/answer.h"]
    assert "changed: src/answer.h" in env.cuext("verify", project).fails("stale-binary")["evidence"]
    assert answer(env, build(project)) == 7111


@pytest.mark.parametrize(
    ("include", "value"), [("HEADER", 7130), pytest.param('"../../common/value.h"', 7120, marks=pytest.mark.slow)]
)
def test_a_header_outside_the_project_that_changes_under_the_compiler(env, build, tmp_path, include, value):
    header = projects.write(tmp_path / "common", {"value.h": f"#define ANSWER {value}\n"}) / "value.h"
    project = host_only(tmp_path / "project", 0)
    text = f'#define HEADER "{header}"\n#include {include}\n'
    projects.write(project, {"src/answer.h": text})
    edit = f"touch -r {header} $here/then; echo '#define ANSWER {value + 1}' > {header}; touch -r $here/then {header}"
    assert answer(env, build(project, {"answer.cpp": after_compiling(edit)})) == value + 1
    assert build(project).module["cached"]


@pytest.mark.slow
def test_a_header_that_is_edited_and_put_back_under_the_compiler(env, build, tmp_path):
    header = projects.write(tmp_path / "common", {"value.h": "#define ANSWER 7150\n"}) / "value.h"
    project = projects.write(host_only(tmp_path / "project", 0), {"src/answer.h": '#include "../../common/value.h"\n'})
    script = f'sed -i s/7150/7151/ {header}; "$real" "$@"; sed -i s/7151/7150/ {header}; exit'
    assert "changed during the build" in words(build(project, {"answer.cpp": script}).fails("compile-failed"))
    assert answer(env, build(project)) == 7150


@pytest.mark.slow
def test_sources_that_saw_two_versions_of_a_header_are_not_delivered(env, build, tmp_path):
    header = projects.write(tmp_path / "common", {"value.h": "#define ANSWER 7160\n"}) / "value.h"
    files = {"src/answer.h": '#include "../../common/value.h"\n', "src/other.cpp": '#include "answer.h"\n'}
    project = projects.write(host_only(tmp_path / "project", 0, [*SOURCES, "src/other.cpp"]), files)
    build(project).ok()
    projects.write(project, {"src/other.cpp": '#include "answer.h"\nint other = ANSWER;\n'})
    report = build(project, {"other.cpp": once(f"sed -i s/7160/7161/ {header}")}, "--out", tmp_path / "out")
    assert "../common/value.h" in report.fails("stale-binary")["summary"] and not (tmp_path / "out").exists()
    assert answer(env, build(project)) == 7161


@pytest.mark.slow
def test_a_file_that_changes_after_setup_py_has_read_it(env, build, tmp_path):
    value = projects.write(tmp_path / "common", {"value": "7170"}) / "value"
    before = f"value = open('../common/value').read()\nopen({str(value)!r}, 'w').write('7171')"
    project = host_only(tmp_path / "project", "VALUE", before=before, extension="define_macros=[('VALUE', value)]")
    assert [answer(env, build(project)) for _ in range(2)] == [7170, 7171]


@pytest.mark.slow
def test_an_edit_during_a_project_s_own_build(env, build, tmp_path):
    project = projects.with_own_cmake(tmp_path / "project", answer=7180)
    edit = f"sed -i s/7180/7181/ {project}/src/answer.h; echo >> {project}/CMakeLists.txt"
    report = build(project, {"kernel.cu": once(edit)}, "--install")
    assert report.finding("stale-binary")["evidence"] == ["CMakeLists.txt", "src/answer.h"]
    assert "changed: src/answer.h" in env.cuext("verify", project).fails("stale-binary")["evidence"]


def replace_in_place(tool, old, new):
    """Its path, inode, size and modification time stay."""
    before = tool.stat()
    assert len(old) == len(new) and old in tool.read_bytes()
    tool.write_bytes(tool.read_bytes().replace(old, new))
    os.utime(tool, ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.mark.parametrize("tool", ["as", "g++"])
@pytest.mark.slow
def test_a_tool_that_is_replaced_in_place(env, gxx, tmp_path, tool):
    """The assembler decides the answer. The second half is a shell that ran `cuext env` before the change."""
    real, option = {"as": (shutil.which("as"), "--defsym="), "g++": (gxx, "-Wa,--defsym=")}[tool]
    program = write_program(tmp_path / "tools" / tool, f'exec {real} {option}VALUE=7190 "$@"')
    choice = {"COMPILER_PATH": program.parent} if tool == "as" else {"CXX": program}
    kernel = 'int answer() { int value; asm("mov $VALUE, %0" : "=r"(value)); return value; }\n'
    if os.uname().machine != "x86_64":
        pytest.skip("the source is x86 assembly")
    project = projects.write(projects.plain(tmp_path / "project"), {"src/kernel.cu": kernel})
    assert answer(env, env.cuext("build", project, **choice)) == 7190
    shell = {**choice, **env.cuext("env", **choice).ok().json["environment"]}

    def launched():
        command = [shell["CUDA_NVCC_EXECUTABLE"], "-c", "src/kernel.cu", "-o", tmp_path / "kernel.o"]
        env.succeeds(command, cwd=project, **shell)
        return (tmp_path / "kernel.o").read_bytes()

    first = launched()
    replace_in_place(program, b"7190", b"7191")
    assert launched() != first
    assert answer(env, env.cuext("build", project, **choice)) == 7191


@pytest.mark.slow
def test_a_part_of_nvcc_that_is_replaced_in_place(env, nvcc, tmp_path):
    """nvcc itself stays as it is, and so does the version that it reports."""
    moved = stand_ins.moved_toolkit(nvcc, tmp_path / "cuda")
    ptxas = moved.with_name("ptxas")
    real = ptxas.resolve()
    ptxas.unlink()
    write_program(ptxas, f'exec {real} --opt-level=3 "$@"')
    command = ("build", projects.plain(tmp_path / "project"), "--nvcc", moved, "--arch", "8.0")
    first = Path(env.cuext(*command).module["path"]).read_bytes()
    assert env.cuext(*command).module["cached"]
    replace_in_place(ptxas, b"level=3", b"level=0")
    report = env.cuext(*command)
    assert "src/kernel.cu" in report.json["compiled"]["_demo"]
    assert Path(report.module["path"]).read_bytes() != first


DAMAGE = {
    "meaning": lambda content: content.replace(b"7200", b"7201").replace(b"true", b"false"),  # JSON stays valid
    "tail": lambda content: content[:16] + bytes(len(content[16:])),  # so does the header of bytecode
    "emptied": lambda content: b"",
}


@pytest.mark.slow
def test_damage_to_the_cache_never_shows_in_a_result(env, tmp_path):
    cache = tmp_path / "cache"
    project = host_only(tmp_path / "project", "VALUE", extension="define_macros=[('VALUE', '7200')]")

    def use():
        report = env.cuext("build", project, CUEXT_CACHE_DIR=cache)
        assert answer(env, report) == 7200
        checked = env.cuext("verify", project, CUEXT_CACHE_DIR=cache, PYTHONPATH=Path(report.module["path"]).parent)
        hook = env.run([BINARY, "run", "--", env.python, "-c", "import sitecustomize"], CUEXT_CACHE_DIR=cache)
        assert hook.returncode == 0 and "sitecustomize" not in hook.stderr, hook.stderr
        return report.findings, report.pairing, report.module["fingerprint"], checked.ok().findings

    def damage(pattern, how):
        files = [file for file in cache.glob(pattern) if file.is_file() and not file.is_symlink()]
        assert files
        for file in files:
            file.write_bytes(DAMAGE[how](file.read_bytes()))

    expected = use()
    # Entries that stay whole keep referring to the damaged ones, unless all are hit.
    for pattern, how in [
        ("v1/*/*/**/*", "tail"),
        ("v1/blobs/*", "tail"),
        ("v1/*/*.json", "meaning"),
        ("**/*", "emptied"),
    ]:
        damage(pattern, how)
        assert use() == expected, pattern
