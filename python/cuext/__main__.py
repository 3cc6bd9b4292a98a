"""`python -m cuext`, for where pip's folder of programs is not on PATH."""

import os
import sys

from cuext import VerifyError, _program

if __name__ == "__main__":
    try:
        program = _program()
    except VerifyError:
        sys.exit("the cuext program is not installed")
    os.execv(program, [program, *sys.argv[1:]])
