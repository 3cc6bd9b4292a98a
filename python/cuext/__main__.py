"""`python -m cuext`, which works on this interpreter, whichever environment is active."""

import os
import sys

from cuext import VerifyError, _program

if __name__ == "__main__":
    try:
        program = _program()
    except VerifyError:
        sys.exit("the cuext program is not installed")
    os.execve(program, [program, *sys.argv[1:]], {**os.environ, "CUEXT_STARTED_BY": sys.executable or ""})
