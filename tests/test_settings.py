import pytest

from meterdx.errors import InputError
from meterdx.models import registry
from meterdx.settings import load_settings


def written(tmp_path, text):
    path = tmp_path / "meterdx.toml"
    path.write_text(text, encoding="utf-8-sig")
    return path


def test_a_variable_overrides_the_file_key_by_key(tmp_path, monkeypatch):
    monkeypatch.setenv("METERDX_SPLIT__METHOD", "random")
    settings = load_settings(written(tmp_path, '[split]\nmethod = "date"\ntest_share = 0.3'))
    assert (settings.split.method, settings.split.test_share) == ("random", 0.3)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[screening]\nmin_record = 5", "nearest known one is 'min_records'"),
        ("[colums]", "nearest known one is 'columns'"),
        ("[split]\ntest_share = 2", "split.test_share"),
        ("[split", "Cannot read"),
    ],
)
def test_bad_settings_are_named(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        load_settings(written(tmp_path, text))


def test_daily_is_quick_and_includes_the_champions_kind():
    assert "capsnet" not in registry.select("daily")
    assert "capsnet" in registry.select("daily", champion=["capsnet"])
    assert registry.select("SVM, linear") == ["svm", "linear", "baseline"]
    with pytest.raises(InputError, match="nearest is 'dbn-mlp'"):
        registry.select("dbn_mlp")
