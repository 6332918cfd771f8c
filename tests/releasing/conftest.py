import shutil

import pytest

from tests import pipeline
from tests.fleet import easy_export


@pytest.fixture(scope="session")
def first_day(tmp_path_factory):
    root = tmp_path_factory.mktemp("first")
    pipeline.completed(root, easy_export(1000), pipeline.settings_with())
    return root


@pytest.fixture
def root(first_day, tmp_path):
    """A workspace whose champion learned from 1,000 easy records."""
    return shutil.copytree(first_day, tmp_path / "workspace")
