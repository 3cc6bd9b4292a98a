"""Stopping cuext at a moment that its progress defines, and looking at what it left."""

import contextlib
import os
import re
import signal
import subprocess
import time
from pathlib import Path

from harness import BINARY, SITE

# Loaded into cuext and all that it starts. It counts the calls that make, rename, remove or run a file under
# TRIP_UNDER, and before call number TRIP_AT it signals cuext, which leads the session.
TRIPWIRE = r"""
#include <dlfcn.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static bool may_hang() {
  char path[4096] = "";
  return getenv("TRIP_HANGS") && readlink("/proc/self/exe", path, sizeof path - 1) > 0 &&
         !strstr(strrchr(path, '/'), "cuext") && !strstr(strrchr(path, '/'), "ninja");
}

static void step(const char* path) {
  const char* under = getenv("TRIP_UNDER");
  if (!under || strncmp(path, under, strlen(under)) != 0) return;
  const int counter = open(getenv("TRIP_COUNTER"), O_WRONLY | O_APPEND | O_CLOEXEC);
  const long number = write(counter, ".", 1) == 1 ? lseek(counter, 0, SEEK_CUR) : -1;
  close(counter);
  if (number != atol(getenv("TRIP_AT"))) return;
  const char* how = getenv("TRIP_HOW");
  strcmp(how, "ctrl-c") == 0 ? kill(-getsid(0), SIGINT) : kill(getsid(0), SIGKILL);
  if (strcmp(how, "kill-both") == 0) kill(getpid(), SIGKILL);
  if (may_hang()) sleep(600);  // so that a program which nobody stops does not end by itself
}

#define WATCH(name, parameters, arguments)                                          \
  extern "C" int watched_##name parameters __asm__(#name);                          \
  static void* real_##name = dlsym(RTLD_NEXT, #name);                               \
  extern "C" int watched_##name parameters {                                        \
    step(path);                                                                     \
    return ((int(*) parameters)(real_##name ?: dlsym(RTLD_NEXT, #name)))arguments;  \
  }
WATCH(mkdir, (const char* path, mode_t mode), (path, mode))
WATCH(rename, (const char* from, const char* path), (from, path))
WATCH(remove, (const char* path), (path))
WATCH(unlink, (const char* path), (path))
WATCH(rmdir, (const char* path), (path))
WATCH(chmod, (const char* path, mode_t mode), (path, mode))
WATCH(symlink, (const char* to, const char* path), (to, path))
WATCH(symlinkat, (const char* to, int folder, const char* path), (to, folder, path))
WATCH(execv, (const char* path, char* const* words), (path, words))
WATCH(execvp, (const char* path, char* const* words), (path, words))
WATCH(execve, (const char* path, char* const* words, char* const* variables), (path, words, variables))
"""


def build_tripwire(folder, gxx):
    (folder / "tripwire.cpp").write_text(TRIPWIRE)
    flags = ["-shared", "-fPIC", "-fno-exceptions", "-Wl,--as-needed", "-ldl"]
    subprocess.run([gxx, "tripwire.cpp", "-o", "tripwire.so", *flags], cwd=folder, check=True)
    options = os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0"
    return {"LD_PRELOAD": str(folder / "tripwire.so"), "ASAN_OPTIONS": options}


def processes_of(session):
    """The command line of each living process in a session, by its id."""
    found = {}
    for folder in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            state, _parent, _group, its_session = (folder / "stat").read_text().rpartition(") ")[2].split()[:4]
            if int(its_session) == session and state not in "ZX":
                found[int(folder.name)] = (folder / "cmdline").read_bytes().replace(b"\0", b" ")
    return found


def is_running(program, session):
    return any(line.partition(b" ")[0].endswith(program) for line in processes_of(session).values())


def wait_until(condition, seconds=120):
    """The limit only keeps a failing test from hanging."""
    end = time.monotonic() + seconds
    while not (value := condition()) and time.monotonic() < end:
        time.sleep(0.02)
    return value


@contextlib.contextmanager
def started(env, *arguments, **variables):
    """cuext, in a session of its own. At the end it must have taken every process of that session with it."""
    environment = env.environ(**variables)
    command = ["env", "--default-signal", BINARY, *arguments, "--json"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=env.cwd, env=environment, start_new_session=True, **pipes) as process:
        try:
            yield process
            process.wait(300)
            assert wait_until(lambda: not processes_of(process.pid), 60), processes_of(process.pid)
        finally:
            for pid in processes_of(process.pid):
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)


def finished(process):
    stdout, stderr = process.communicate(timeout=600)
    return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)


def tripped(env, arguments, under, at, how, **variables):
    """Run cuext with a fault at step `at`, or with none for 0. Return its end, and the number of steps."""
    counter = env.cwd / "steps"
    counter.write_text("")
    trip = {"TRIP_UNDER": under, "TRIP_COUNTER": counter, "TRIP_AT": at, "TRIP_HOW": how}
    with started(env, *arguments, **trip, **variables) as process:
        ending = finished(process)
    return ending, counter.stat().st_size


def temporaries(*folders):
    """What cuext and pip make for a while."""
    found = (Path(parent, name) for top in folders for parent, dirs, files in os.walk(top) for name in dirs + files)
    return [path for path in found if re.match(r"cuext-[0-9a-f]{6}|\.cuext-|~|pip-", path.name)]


def printed(env, script, folder):
    """What a script prints in `folder`. A module with no torch header imports without torch, which saves seconds."""
    libraries = [SITE / "torch/lib", *SITE.glob("nvidia/*/lib"), *os.environ.get("LD_LIBRARY_PATH", "").split(":")]
    path = ":".join(str(each) for each in libraries if each)
    return env.succeeds([env.python, "-B", "-c", script], cwd=folder, LD_LIBRARY_PATH=path).stdout.strip()
