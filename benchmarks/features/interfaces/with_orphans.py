"""Run a command and wait for all its descendants, so that their CPU time is counted too.

Chromium ends without waiting for its renderers. This needs Linux.
"""

import ctypes
import os
import subprocess
import sys
from contextlib import suppress

PR_SET_CHILD_SUBREAPER = 36

ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
code = subprocess.call(sys.argv[1:])
with suppress(ChildProcessError):
    while True:
        os.wait()
sys.exit(code)
