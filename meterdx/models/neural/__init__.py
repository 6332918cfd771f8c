"""The papers' neural networks. No other package imports Keras or TensorFlow."""

import gc
import os
import platform

from meterdx.models.imports import import_without

# Keras imports these if they are installed, for audio, estimator wrappers and image galleries.
# They are a quarter of its import's time, and 60 MB.
_UNUSED_BY_US = ("scipy.signal", "sklearn", "matplotlib", "pandas")


def _import_keras() -> None:
    # TensorFlow turns oneDNN on for recent Intel processors only, though AMD's gain as well.
    if platform.machine() in ("x86_64", "AMD64"):
        os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")
    # Otherwise a capsule network's every step maps 130 MB afresh, which is a quarter of its time.
    os.environ.setdefault("TF_CPU_ALLOCATOR_USE_BFC", "true")
    # Otherwise tf2onnx copies the whole graph before each of its passes.
    os.environ.setdefault("TF2ONNX_CATCH_ERRORS", "false")
    # The import makes no garbage, and looking for some is a fifth of its time.
    gc.disable()
    try:
        import_without("keras", _UNUSED_BY_US)
    finally:
        gc.freeze()
        gc.enable()


_import_keras()
