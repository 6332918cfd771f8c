"""The Python interface, as other programs' tools see it."""

import inspect

import pytest

import meterdx
from meterdx.diagnosis.champion import Champion


@pytest.mark.parametrize("function", [meterdx.load, meterdx.train, Champion.diagnose])
def test_signatures_can_be_read(function):
    assert inspect.signature(function).return_annotation is not inspect.Signature.empty
