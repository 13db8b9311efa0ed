from string import Formatter

import prompts
from tests.support.texts import english_texts


def placeholders(text):
    return {name for _, name, *_ in Formatter().parse(text) if name}


def test_every_text_has_an_italian_translation_with_the_same_placeholders():
    italian = prompts.translations("it")
    texts = english_texts()
    assert {text: path for text, path in texts.items() if not italian.get(text)} == {}
    assert [text for text in texts if placeholders(text) != placeholders(italian[text])] == []


def test_no_translation_outlives_its_text():
    assert prompts.translations("it").keys() - english_texts().keys() == set()
