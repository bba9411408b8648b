"""Seeded parts of a treebank: a held-out dev, a fraction of train, and folds."""

import random
from collections import Counter

from parser.data.conllu.sentences import Sentence
from parser.data.overlap import Seen, apart_from, wording_hash
from parser.errors import InputError

HELD_OUT_SHARE = 0.1
LEAST_HELD_OUT = 10  # sentences, where a model has trained on most of the others
SPLIT_SEED = 0  # not the training seed: every run on a treebank must see the same split


def hold_out(
    trees: list[Sentence], together: bool, seen: Seen | None
) -> tuple[list[Sentence], list[Sentence]]:
    """Train and dev, for a treebank without a dev file. `seen` is of the model that will be scored."""
    if not (whole := [tree for tree in trees if tree.is_complete]):
        raise InputError(f"{trees[0].source} has no whole tree to hold out. Give --dev FILE.")
    dev = draw_share(whole, HELD_OUT_SHARE, together)[0] if seen is None else _unseen_dev(whole, seen)
    held = set(map(id, dev))
    train = [tree for tree in whole if id(tree) not in held] + [
        tree for tree in trees if not tree.is_complete
    ]
    if not train:
        raise InputError(f"{trees[0].source} has one sentence, so none can be held out. Give --dev FILE.")
    return train, dev


def _unseen_dev(trees: list[Sentence], seen: Seen) -> list[Sentence]:
    """The model's earlier dev, and a tenth of the new sentences. So most of those are left to learn from."""
    if not seen.complete:
        raise InputError(
            "The model does not list the sentences that it has trained on, so none can be held out. "
            "Give --dev FILE, with sentences that it has not seen."
        )
    unseen, tenth = apart_from(set(seen.train), trees), max(1, round(HELD_OUT_SHARE * len(trees)))
    new = apart_from(set(seen.dev), unseen)
    earlier = _draw_count(apart_from({*map(wording_hash, new)}, unseen), tenth)
    count = max(round(HELD_OUT_SHARE * len(new)), min(LEAST_HELD_OUT, tenth) - len(earlier))
    if 2 * count > len(new):
        raise InputError(
            f"The model has trained on all but {len(unseen)} of the {len(trees)} sentences in "
            f"{trees[0].source}, which leaves too few to hold out. Give --dev FILE."
        )
    return earlier + _draw_count(new, count)


def _draw_count(sentences: list[Sentence], count: int) -> list[Sentence]:
    return draw_share(sentences, count / len(sentences), together=True)[0] if sentences and count > 0 else []


def draw_share(
    sentences: list[Sentence], share: float, together: bool
) -> tuple[list[Sentence], list[Sentence]]:
    """A seeded share of the sentences and the rest, both in their order.

    With `together`, the copies of a sentence all go to one side.
    """
    rng = random.Random(SPLIT_SEED)  # of Python's draws, only `random` is stable across versions
    keys = [sentence.wording if together else index for index, sentence in enumerate(sentences)]
    copies, left, drawn = Counter(keys), max(1, round(share * len(sentences))), set()
    for key in sorted(copies, key=lambda _: rng.random()):
        if left > 0:
            drawn.add(key)
            left -= copies[key]
    pairs = list(zip(keys, sentences, strict=True))
    return [s for key, s in pairs if key in drawn], [s for key, s in pairs if key not in drawn]


def folds_of(sentences: list[Sentence], count: int) -> list[tuple[list[Sentence], list[Sentence]]]:
    """Train and dev for each of so many seeded parts. The copies of a sentence are all in one part."""
    rng, copies = random.Random(SPLIT_SEED), Counter(sentence.wording for sentence in sentences)
    if len(copies) < 2 * count:
        raise InputError(
            f"--folds {count} needs {2 * count} different sentences, and there are {len(copies)}."
        )
    part_of = {key: index % count for index, key in enumerate(sorted(copies, key=lambda _: rng.random()))}
    parts = [(sentence, part_of[sentence.wording]) for sentence in sentences]
    return [
        ([s for s, part in parts if part != fold], [s for s, part in parts if part == fold and s.is_complete])
        for fold in range(count)
    ]
