"""The papers' neural networks. No other package imports Keras or TensorFlow."""

import importlib
import sys

# Keras imports these if it can, for audio files and estimator wrappers: a fifth of its start-up.
_UNUSED_BY_US = ("scipy.signal", "sklearn")


def _import_keras() -> None:
    hidden = [name for name in _UNUSED_BY_US if name not in sys.modules]
    sys.modules.update(dict.fromkeys(hidden))  # type: ignore[arg-type]
    try:
        importlib.import_module("keras")
    finally:
        for name in hidden:
            del sys.modules[name]


_import_keras()
