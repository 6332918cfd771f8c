import re
from collections import Counter

import pytest

from meterdx.system.storage import plain
from meterdx.wording import Notice, column_title, notice, topics, words
from scripts import update_catalogue

# Fields of str.format and of Jinja, commands, and tags.
FIXED = re.compile(r"\{[^{}]*\}|%\(\w+\)s|%%|`[^`]*`|<[^<>]*>")


@pytest.fixture(scope="module")
def catalogue():
    return update_catalogue.updated()


def test_every_marked_sentence_is_translated(catalogue):
    missing = [message.id for message in update_catalogue.untranslated(catalogue)]
    assert not missing, "run `python scripts/update_catalogue.py`, and translate these"


def test_a_translation_keeps_its_placeholders_commands_and_tags(catalogue):
    for message in catalogue:
        if message.id and (chinese := update_catalogue.translation(message)):
            english = message.id[1] if message.pluralizable else message.id
            assert set(FIXED.findall(chinese)) == set(FIXED.findall(english)), english


def test_a_percent_sign_in_a_template_is_doubled(catalogue):
    for message in catalogue:
        if any(file.endswith(".html") for file, _ in message.locations):
            forms = f"{message.id} {message.string}"
            assert "%" not in FIXED.sub("", forms), message.id


def test_no_two_topics_share_a_code():
    codes = Counter(code for topic in topics() for code in topic)
    assert [code for code, times in codes.items() if times > 1] == []


def test_a_stored_notice_is_worded_in_either_language_and_users_text_in_neither():
    columns = [column_title("batch"), column_title("{own}"), "manufacturer"]
    said = Notice(**plain(notice("lost-columns", columns=columns)))
    assert "batch, {own}, manufacturer" in words(said)
    assert "批次、{own}、manufacturer" in words(said, "zh")
