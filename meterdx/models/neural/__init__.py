"""The papers' neural networks. No other package imports Keras or TensorFlow."""

import gc
import importlib
import os
import platform
import sys

# Keras imports these if they are installed, for audio, estimator wrappers and image galleries, and
# has no switch for it. Hidden, its import takes about 40% less time, and 60 MB less.
_UNUSED_BY_US = ("scipy.signal", "sklearn", "matplotlib", "pandas")


def _import_keras() -> None:
    # TensorFlow turns oneDNN on for recent Intel processors only, though AMD's gain as well.
    if platform.machine() in ("x86_64", "AMD64"):
        os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")
    # Otherwise tf2onnx copies the whole graph before each of its passes.
    os.environ.setdefault("TF2ONNX_CATCH_ERRORS", "false")
    hidden = [name for name in _UNUSED_BY_US if name not in sys.modules]
    sys.modules.update(dict.fromkeys(hidden))  # type: ignore[arg-type]
    # The import makes no garbage, and looking for some is a fifth of its time.
    gc.disable()
    try:
        importlib.import_module("keras")
    finally:
        gc.freeze()
        gc.enable()
        for name in hidden:
            del sys.modules[name]


_import_keras()
