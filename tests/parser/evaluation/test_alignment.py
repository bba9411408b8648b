"""Scores across tokenisations, against the official scorer."""

import io
import random

import conllu
import pytest
from udtools import udeval

import arcsweep
from parser.data.conllu.reading import sentences_of, trees_of
from parser.evaluation.alignment import aligned_scores
from tests.support import with_morphology

OFFICIAL = "Tokens Sentences Words UPOS XPOS UFeats Lemmas UAS LAS CLAS MLAS BLEX".split()  # noqa: SIM905
CELLS = [["a", "b", "_"], ["X", "X", "VERB"], ["x", "y"], ["_", "Case=Nom", "Case=Nom|Own=1", "Own=2"]]
DEPRELS = ["nsubj", "nsubj:pass", "case", "punct"]


def random_parse(text, rng):
    """Short tokens over a small alphabet, so that two such parses agree in places."""
    blocks = []
    while text:
        rows, words = [], 0
        while text and (not rows or rng.random() < 0.75):
            size = rng.choice([1, 1, 1, 2, 3])
            form, text = text[:size], text[size:]
            parts = rng.choices("abAB", k=rng.choice([2, 3])) if rng.random() < 0.25 else []
            if parts:
                rows.append(f"{words + 1}-{words + len(parts)}\t{form}" + "\t_" * 8)
            for word in parts or [" ".join(form) if rng.random() < 0.1 else form]:
                head = rng.choice([words, words, rng.randint(1, words)]) if words else 0
                words += 1
                cells = [str(words), word, *map(rng.choice, CELLS), str(head), rng.choice(DEPRELS), "_", "_"]
                rows.append("\t".join(cells))
        blocks.append("\n".join(rows) + "\n\n")
    return "".join(blocks)


@pytest.mark.parametrize("seed", range(5))
def test_random_tokenisations_score_as_in_udtools(seed):
    rng = random.Random(seed)
    for _ in range(40):
        text = "".join(rng.choices("abA", k=rng.randint(1, 300)))
        both = random_parse(text, rng), random_parse(text, rng)
        theirs = udeval.evaluate(*(udeval.load_conllu(io.StringIO(own), "", {}) for own in both))
        ours = aligned_scores(*(trees_of(sentences_of(own.split("\n"), "t"), "t") for own in both))
        assert {name: ours[name.lower()] for name in OFFICIAL} == pytest.approx(
            {name: 100 * theirs[name].f1 for name in OFFICIAL}
        )


def test_other_words_need_the_flag_and_other_characters_are_refused(cli, tmp_path):
    rng = random.Random(0)
    texts = {"gold": random_parse("abba" * 20, rng), "other": random_parse("abba" * 20, rng)}
    for name, text in (texts | {"wrong": random_parse("abba" * 19 + "abXa", rng)}).items():
        (tmp_path / name).write_text(text)
    assert cli("eval", "gold", "other").refused("--align")
    assert cli("eval", "gold", "wrong", "--align").refused("wrong, line", "'Xa'", "'ba'")
    result = cli("eval", "gold", "other", "--align", "--json").json
    assert list(result["f1"]) == [name.lower() for name in OFFICIAL] and result["las"] == result["f1"]["las"]
    assert arcsweep.evaluate(*map(conllu.parse, texts.values()), align=True) == result
    assert "MLAS      100.00" in cli("eval", "gold", "gold", "--align").out


def test_columns_that_parse_only_passed_through_are_marked(cli, model, small, tmp_path):
    gold = with_morphology(small, tmp_path / "data") / "small-ud-dev.conllu"
    (tmp_path / "kept").write_text(cli("parse", model, gold).out)
    lines = cli("eval", gold, "kept", "--align").out.splitlines()
    marked = [line.split()[0] for line in lines if "probably not predicted" in line]
    assert marked == ["UPOS", "XPOS", "UFeats", "Lemmas", "MLAS", "BLEX"]
    (tmp_path / "tagged").write_text((tmp_path / "kept").read_text().replace("\tNOUN\t", "\tX\t"))
    assert "upos" not in cli("eval", gold, "tagged", "--align", "--json").json["as_in_gold"]
