"""The tokeniser's settings follow the script and the size of the treebank."""

import pytest

from parser.data.conllu.tokens import Token
from parser.errors import RunError
from parser.text.plain import sentence_of
from parser.text.training import settings_for, trained_with

SCRIPTS = {
    "spaced": lambda n: Token("word", ["word"], space_after=n % 10 != 8) if n % 10 < 9 else Token(".", ["."]),
    "syllables": lambda n: Token(form := "học sinh" if n % 5 == 0 else "đi", [form]),
    "chinese": lambda n: Token(form := chr(ord("一") + n % 2000), [form], space_after=False),
}


def treebank(script, words):
    tokens = list(map(SCRIPTS[script], range(words)))
    return [sentence_of(tokens[start : start + 20], 1, "t") for start in range(0, words, 20)]


@pytest.mark.parametrize(
    ("script", "words", "width", "epochs", "dropout"),
    [
        ("spaced", 100, 24, 1, None),
        ("chinese", 100, 24, 1, None),
        ("spaced", 20_000, 24, 12, None),
        ("syllables", 10_000, 24, 12, None),
        ("chinese", 10_000, 24, 20, 0.6),
        ("syllables", 20_000, 64, 12, 0.3),
        ("chinese", 80_000, 64, 20, 0.3),
    ],
)
def test_words_that_spaces_do_not_mark_get_more_training(script, words, width, epochs, dropout):
    settings = settings_for(treebank(script, words))
    assert (settings["dimension"], settings["epochs"], settings.get("dropout")) == (width, epochs, dropout)


def test_a_failure_gives_udpipes_reason():
    with pytest.raises(RunError, match=r"could not be trained: .*dimension"):
        trained_with({"dimension": 5, "epochs": 1}, treebank("spaced", 100), [])
