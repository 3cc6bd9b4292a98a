"""cuext debug with the real compute-sanitizer of older toolkits. With no driver they check options, but run nothing."""

import faulty
import projects
import pytest
import toolchains
from harness import words, write_program

# Up to CUDA 12.2.
OLD_REPORT = """\
========= Invalid __global__ write of size 4 bytes
=========     at 0x30 in /gone/stage/x/p/src/kernel.cu:2:fill(int *)
=========     by thread (5,0,0) in block (0,0,0)
=========     Address 0x1004 is out of bounds
=========     and is 1 bytes after the nearest allocation at 0x1000 of size 4 bytes
=========     Saved host backtrace up to driver entry point at kernel launch time
=========     Host Frame: [0x30b492]
=========                in /usr/lib/x86_64-linux-gnu/libcuda.so.1
"""
# The real one answers questions and judges the options. The stand-in then writes $REPORT and runs the command.
AROUND = """\
case "$1" in --version | --help) exec {real} "$@";; esac
printf '%s\\n' "$@" > "$0.arguments"
options=
while [ "$1" != /bin/sh ]; do [ "$1" = --log-file ] && log=$2; options="$options $1"; shift; done
{real} $options /bin/true
grep -q COMPUTE-SANITIZER "$log" || exit 255
printf '%s' "$REPORT" > "$log"
"$@"
"""


def real_sanitizer(release):
    folder = toolchains.from_conda_forge(f"sanitizer-{release}", "--no-deps", f"cuda-sanitizer-api={release}")
    return folder / "bin" / "compute-sanitizer"


@pytest.mark.parametrize(
    ("release", "option"),
    [
        ("12.2", "--kernel-regex"),
        ("12.6", "--kernel-name"),
        pytest.param("12.4", "--kernel-name", marks=pytest.mark.slow),
        pytest.param("12.8", "--strip-paths", marks=pytest.mark.slow),
    ],
)
def test_each_release_takes_its_options_and_the_fault_is_traced(env, tmp_path, release, option):
    project = projects.plain(tmp_path / "p")
    around = write_program(tmp_path / "compute-sanitizer", AROUND.format(real=real_sanitizer(release)))
    report = faulty.debug(env, "true", options=["--project", project, "--sanitizer", around], REPORT=OLD_REPORT)
    assert "*out = ANSWER" in words(report.fails("illegal-memory-access"))
    (fault,) = report.json["debug"]["faults"]
    assert (fault["kernel"], fault["file"], fault["line"]) == ("fill", str(project / "src/kernel.cu"), 2)
    assert {option, "kns=4fill", "--padding"} <= set(around.with_suffix(".arguments").read_text().split())


def test_the_command_runs_once_whether_or_not_the_sanitizer_can_start_it(env, tmp_path):
    options = ["--sanitizer", real_sanitizer("12.2")]
    report = faulty.debug(env, "sh", "-c", 'echo ran >> "$0"; exit 3', tmp_path / "log", options=options)
    assert "unrecognised" not in report.stderr and (tmp_path / "log").read_text() == "ran\n"
    assert report.json["debug"]["status"] == 3


def test_a_sanitizer_that_gives_up_is_named(env, tmp_path):
    broken = write_program(tmp_path / "compute-sanitizer", '[ "$1" = --version ]')
    report = faulty.debug(env, "true", options=["--sanitizer", broken]).ok()
    assert "did not start" in report.finding("sanitizer-missing")["summary"]
