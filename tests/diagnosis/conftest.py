import pytest

import meterdx
from tests import pipeline
from tests.fleet import easy_export


@pytest.fixture(scope="package")
def champion(tmp_path_factory):
    root = tmp_path_factory.mktemp("champion")
    settings = pipeline.settings_with("trees", actions={"BATTERY": "Bring a battery"})
    pipeline.completed(root, easy_export(800), settings)
    return meterdx.load(root)
