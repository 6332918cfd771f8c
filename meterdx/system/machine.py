"""What this machine gives meterdx: its cores, its libraries and its locale."""

import ctypes
import os
import sys

from meterdx.errors import MeterdxError


def usable_cores() -> int:
    """The cores that this process may use, within its affinity and its container's CPU quota."""
    from joblib import cpu_count  # here, because it imports NumPy

    return int(cpu_count())


def require_openmp() -> None:
    """LightGBM's wheel uses the system's copy, which slim images lack."""
    if sys.platform != "linux":
        return
    try:
        ctypes.CDLL("libgomp.so.1")
    except OSError:
        raise MeterdxError(
            "The model `trees` needs the system library libgomp. Install it with "
            "`apt-get install libgomp1` or `dnf install libgomp`."
        ) from None


def restart_in_utf8() -> None:
    """Under an ASCII locale Python cannot spell a Chinese path, and only a new process can."""
    if sys.getfilesystemencoding() == "ascii":
        command = [sys.executable, "-X", "utf8", *sys.orig_argv[1:]]
        os.execve(sys.executable, command, os.environ | {"PYTHONUTF8": "1"})
