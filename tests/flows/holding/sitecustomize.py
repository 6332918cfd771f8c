"""Holds a trainer or stops a command at a chosen moment, so that no test has to race with one.

The file named by HOLD says which trainer and how, as in "trial/linear suspend". It holds only once.
STOP_AT names an audit event and a part of its argument, as in "import prefect". SIGTERM arrives
there, in code that swallows exceptions, as a finaliser does.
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


def stop(event, arguments):
    wanted, _, text = os.environ.get("STOP_AT", "").partition(" ")
    if event == wanted and text in str(arguments[0]):
        del os.environ["STOP_AT"]
        with suppress(BaseException):
            signal.raise_signal(signal.SIGTERM)


if "STOP_AT" in os.environ:
    sys.addaudithook(stop)
