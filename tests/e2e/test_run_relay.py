"""cuext run reads its command's output to explain a failure, and must otherwise go unnoticed."""

import os
import signal
import subprocess
import sys

import pytest
from harness import BINARY


def start(env, *command, **keywords):
    return subprocess.Popen([BINARY, "run", "--", *command], env=env.variables, cwd=env.cwd, text=True, **keywords)


def test_a_real_failure_is_explained_after_its_output(env, nvcc):
    command = ["--", nvcc, "-arch=sm_20", "-x", "cu", "-c", os.devnull]
    process = env.run([BINARY, "run", *command])
    assert process.returncode == 1 and process.stdout == ""
    assert process.stderr.index("nvcc fatal") < process.stderr.index("error[arch-unsupported-by-nvcc]")
    assert "error[" not in env.run([BINARY, "run", "--no-explain", *command]).stderr


@pytest.mark.parametrize("script", ["echo no kernel image is available", "echo FileNotFoundError: data; exit 1"])
def test_success_and_unknown_failures_get_no_comment(env, script):
    assert "why it failed" not in env.run([BINARY, "run", "--", "sh", "-c", script]).stderr


def test_a_signal_reaches_the_command_once(env):
    script = "trap 'echo saved; exit 9' USR1; echo ready; while :; do sleep 0.1; done"
    with start(env, "sh", "-c", script, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline() == "ready\n"
        process.send_signal(signal.SIGUSR1)
        assert (process.stdout.read(), process.wait()) == ("saved\n", 9)


def test_a_closed_pipe_ends_the_command(env):
    with start(env, "yes", stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        process.stdout.close()
        assert process.wait() == -signal.SIGPIPE


def test_what_stays_in_the_background_can_print_after_cuext_has_ended(env, tmp_path):
    script = '(while [ ! -e "$0" ]; do sleep 0.1; done; echo late) &'
    with start(env, "sh", "-c", script, tmp_path / "go", stdout=subprocess.PIPE) as process:
        assert process.wait() == 0
        (tmp_path / "go").touch()
        assert process.stdout.read() == "late\n"


@pytest.mark.parametrize("keys_from", [0, 2])
def test_on_a_terminal_a_full_screen_program_gets_its_keys(env, keys_from):
    program = f"import os, tty; tty.setcbreak(1); print('ready', flush=True); print(os.read({keys_from}, 1))"
    outer, inner = os.openpty()
    command = ["setsid", "--ctty", "--wait", BINARY, "run", "--", sys.executable, "-c", program]
    with subprocess.Popen(command, env=env.variables, stdin=inner, stdout=inner, stderr=inner) as process:
        shown = b""
        while b"ready" not in shown:
            shown += os.read(outer, 4096)
        os.write(outer, b"q")
        try:
            assert process.wait(120) == 0
        finally:
            process.kill()
        assert (shown + os.read(outer, 4096)).endswith(b"ready\r\nb'q'\r\n")
    os.close(outer)
    os.close(inner)
