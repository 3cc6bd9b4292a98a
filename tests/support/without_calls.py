"""`python without_calls.py NAME,... COMMAND...` runs COMMAND as on a kernel that lacks those system calls."""

import ctypes
import errno
import os
import platform
import struct
import sys

NUMBERS = {
    "x86_64": {"unshare": 272, "landlock_create_ruleset": 444, "ptrace": 101},
    "aarch64": {"unshare": 97, "landlock_create_ruleset": 444, "ptrace": 117},
}
LOAD, JUMP_IF_EQUAL, RETURN = 0x20, 0x15, 0x06
FAIL, ALLOW = 0x50000 | errno.ENOSYS, 0x7FFF0000
PR_SET_SECCOMP, PR_SET_NO_NEW_PRIVS = 22, 38


def refuse(names):
    steps = [(LOAD, 0, 0, 0)]
    for name in names:
        steps += [(JUMP_IF_EQUAL, 0, 1, NUMBERS[platform.machine()][name]), (RETURN, 0, 0, FAIL)]
    steps.append((RETURN, 0, 0, ALLOW))
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    prctl, zero = ctypes.CDLL(None).prctl, ctypes.c_long(0)
    assert prctl(PR_SET_NO_NEW_PRIVS, ctypes.c_long(1), zero, zero, zero) == 0
    assert prctl(PR_SET_SECCOMP, ctypes.c_long(2), struct.pack("HP", len(steps), ctypes.addressof(code))) == 0


if __name__ == "__main__":
    refuse(filter(None, sys.argv[1].split(",")))
    os.execvp(sys.argv[2], sys.argv[2:])
