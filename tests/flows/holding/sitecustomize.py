"""Holds a trainer as it begins its work, so that no test has to race with one.

The file named by HOLD says which and how, as in "trial/linear suspend". It holds only once.
"""

import os
import signal
import sys
import time
from contextlib import suppress
from pathlib import Path


def hold(event, arguments):
    if event == "open" and str(arguments[0]).endswith("train.log"):
        with suppress(FileNotFoundError):
            order = Path(os.environ["HOLD"])
            job, how = order.read_text().split()
            if str(arguments[0]).endswith(f"{job}/train.log"):
                order.unlink()
                time.sleep(3600) if how == "hang" else os.kill(os.getpid(), signal.SIGSTOP)


if "meterdx.system.isolation" in sys.orig_argv:
    sys.addaudithook(hold)
