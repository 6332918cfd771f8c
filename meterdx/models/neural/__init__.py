"""The papers' neural networks. No other package imports Keras or TensorFlow."""

import importlib
import os
import platform
import sys

# Keras imports these if it can, for audio files and estimator wrappers: a fifth of its start-up.
_UNUSED_BY_US = ("scipy.signal", "sklearn")


def _import_keras() -> None:
    # TensorFlow turns oneDNN on for recent Intel processors only, though AMD's gain as well.
    if platform.machine() in ("x86_64", "AMD64"):
        os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")
    hidden = [name for name in _UNUSED_BY_US if name not in sys.modules]
    sys.modules.update(dict.fromkeys(hidden))  # type: ignore[arg-type]
    try:
        importlib.import_module("keras")
    finally:
        for name in hidden:
            del sys.modules[name]


_import_keras()
