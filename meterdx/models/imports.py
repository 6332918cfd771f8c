"""The one place where modules are hidden from a library while it is imported.

LightGBM and Keras import scikit-learn and pandas wherever they find them, for wrappers that
meterdx never calls, and neither has a switch. That is four fifths of LightGBM's import time, over
a second in every trainer's process.
"""

import importlib
import sys
from collections.abc import Iterable
from types import ModuleType


def import_without(name: str, unused: Iterable[str]) -> ModuleType:
    """A module that the process has already imported is not hidden."""
    hidden = [each for each in unused if each not in sys.modules]
    sys.modules.update(dict.fromkeys(hidden))  # type: ignore[arg-type]
    try:
        return importlib.import_module(name)
    finally:
        for each in hidden:
            del sys.modules[each]
