"""Filling UPOS, XPOS, FEATS and LEMMA, from the heads' scores and from what train has for the same form."""

import logging
from collections import defaultdict
from collections.abc import Collection, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from parser.data.analyses import ANALYSES, LEMMA_RULES, TAG_SETS
from parser.data.conllu.sentences import NO_TAG, Words, morph_features_of
from parser.data.lemmas import Rule, rule_of
from parser.data.lexicon import MORPH_FEATURES, RESERVED, Lexicon, canonical
from parser.errors import InputError
from parser.heads.head import Encoded
from parser.model.endings import Endings
from parser.model.network import Network

TAG_COLUMNS = ("UPOS", "XPOS", "FEATS")
COLUMNS = (*TAG_COLUMNS, "LEMMA")
LOSSES = {"UPOS": "upos_loss", "XPOS": "morphology_loss", "FEATS": "morphology_loss", "LEMMA": "lemma_loss"}
SEEN = 7.0  # added to the log-probability of a tag set that train has for the form
GIVEN = 1e3  # and to one that agrees with the input's UPOS
FREQUENT = 1e-5  # by its rank, to settle tag sets that the heads cannot tell apart
BY_ENDING, LEAST_BY_ENDING = (
    0.7,
    1e-4,
)  # the weight of a new form's ending, and the least chance that it gives
RULES_TRIED = 30
KNOWN_LEMMA = 100.0  # how much likelier a rule is if it makes a lemma that train has

log = logging.getLogger("arcsweep")


class Guess(NamedTuple):
    value: str
    chance: float


Guesses = dict[str, list[Guess]]  # by column, for the words of a batch end to end


class Filler:
    """UPOS, XPOS and FEATS are chosen together, among the sets that train has, so they never clash."""

    def __init__(self, network: Network, lexicon: Lexicon) -> None:
        entries, self.heads = lexicon.entries, network.heads
        stored = [tuple(tags.split("\t")) for tags in entries.get(TAG_SETS, [])]
        self.has_morphology = "morphology" in self.heads and bool(stored)
        sets = stored or [(tag, "_", "_") for tag in entries.get("tags", [])]
        own = [tags if self.has_morphology else (tags[0], "_", "_") for tags in sets]
        self.numbers = {tags: number for number, tags in enumerate(dict.fromkeys(own))}
        self.tag_sets = list(self.numbers)
        self.upos = np.array([tags[0] for tags in self.tag_sets], str)
        tag_rows = {tag or "_": row for row, tag in enumerate(entries.get("tags", []), RESERVED)}
        self.upos_rows = [tag_rows.get(tags[0], 0) for tags in self.tag_sets]
        features = entries[MORPH_FEATURES] if self.has_morphology else []
        self.features = np.array(
            [[feature in morph_features_of(*tags[1:]) for tags in self.tag_sets] for feature in features],
            np.float32,
        )
        self.rules = [Rule(*rule.split("\t")) for rule in entries.get(LEMMA_RULES, [])]
        self.seen: dict[str, list[int]] = defaultdict(list)  # by the form in lower case
        self.lemmas: dict[tuple[str, int | str], str] = {}  # by the form, with its tag set or its UPOS
        for form, number, lemma in (analysis.split("\t") for analysis in entries.get(ANALYSES, [])):
            tags = own[int(number)]
            self.seen[form.lower()].append(self.numbers[tags])
            if lemma not in NO_TAG:
                self.lemmas.setdefault((form, self.numbers[tags]), lemma)
                self.lemmas.setdefault((form, tags[0]), lemma)
        self.known_lemmas = set(self.lemmas.values())
        self.columns = {"UPOS"} if "upos" in self.heads and set(self.upos) - set(NO_TAG) else set()
        self.columns |= {"XPOS", "FEATS"} if self.has_morphology else set()
        self.columns |= {"LEMMA"} if "lemma" in self.heads else set()

    def guesses(self, encoded: Encoded, batch: Words, tags: Words | None, asked: Collection[str]) -> Guesses:
        """`tags` are the input's UPOS, as far as it has them."""
        forms = [canonical(form) for words in batch for form in words]
        if not (columns := self.columns.intersection(asked)):
            return {}
        is_word = np.arange(encoded.tokens.shape[1]) < encoded.lengths[:, None]
        words = encoded.tokens[torch.from_numpy(is_word).to(encoded.tokens.device)]
        chosen, chances = self._tag_sets(words, forms, tags)
        found = {
            name: [
                Guess(self.tag_sets[own][index], chance) for own, chance in zip(chosen, chances, strict=True)
            ]
            for index, name in enumerate(TAG_COLUMNS)
            if name in columns
        }
        return found | ({"LEMMA": self._lemmas(words, forms, chosen, chances)} if "LEMMA" in columns else {})

    @cached_property
    def _tags_by_ending(self) -> Endings[int]:
        return Endings((form, own) for form, sets in self.seen.items() for own in dict.fromkeys(sets))

    @cached_property
    def _rules_by_ending(self) -> dict[str | None, Endings[Rule]]:
        """For each UPOS, and under None for all."""
        examples: dict[str | None, list[tuple[str, Rule]]] = {tag: [] for tag in (*self.upos.tolist(), None)}
        for (form, own), lemma in self.lemmas.items():
            if isinstance(own, int) and (rule := rule_of(form, lemma)):
                for tag in (self.tag_sets[own][0], None):
                    examples[tag].append((form, Rule(*rule.split("\t"))))
        return {tag: Endings(own) for tag, own in examples.items()}

    def _scores(self, head: str, words: Tensor) -> Tensor:
        return self.heads[head].get_submodule("linear")(words).float().cpu()

    def _tag_sets(self, words: Tensor, forms: list[str], tags: Words | None) -> tuple[list[int], list[float]]:
        scores = np.tile(-FREQUENT * np.arange(len(self.tag_sets), dtype=np.float32), (len(forms), 1))
        scores[:, self.upos == "_"] -= GIVEN  # of a word that train left untagged
        if "upos" in self.heads:
            scores += self._scores("upos", words).numpy()[:, self.upos_rows]
        if self.has_morphology:
            scores += (self._scores("morphology", words) @ torch.from_numpy(self.features)).numpy()
        seen = [(word, own) for word, form in enumerate(forms) for own in self.seen.get(form.lower(), ())]
        scores[tuple(np.array(seen, int).reshape(-1, 2).T)] += SEEN
        for word, form in enumerate(forms if self.has_morphology else ()):
            if form.lower() not in self.seen:
                likely = self._tags_by_ending.chances(form.lower())
                scores[word, list(likely)] += BY_ENDING * np.log1p(
                    np.array([*likely.values()]) / LEAST_BY_ENDING
                )
        if tags:
            given = np.array([tag for own in tags for tag in own], str)[:, None]
            scores += GIVEN * ((given == self.upos) & (given != "_"))
        chances, chosen = torch.from_numpy(scores).softmax(1).max(1)
        return chosen.tolist(), chances.tolist()

    def _lemmas(
        self, words: Tensor, forms: list[str], chosen: list[int], chances: list[float]
    ) -> list[Guess]:
        """Train's own lemma if it has the form with these tags, and else the likeliest that a rule makes."""
        known = (
            self.lemmas.get((form, own)) or self.lemmas.get((form, self.tag_sets[own][0]), "")
            for form, own in zip(forms, chosen, strict=True)
        )
        found = list(map(Guess, known, chances))
        if new := [word for word, guess in enumerate(found) if not guess.value]:
            best = self._scores("lemma", words[new]).softmax(1).topk(min(RULES_TRIED, len(self.rules)))
            for word, rules, own in zip(new, best.indices.tolist(), best.values.tolist(), strict=True):
                by_head = dict(zip(map(self.rules.__getitem__, rules), own, strict=True))
                found[word] = self._new_lemma(forms[word], self.tag_sets[chosen[word]][0], by_head)
        return found

    def _new_lemma(self, form: str, tag: str, by_head: dict[Rule, float]) -> Guess:
        """Half of a rule's chance is the head's, and half is from the form's ending."""
        by_ending = (self._rules_by_ending[own].chances(form) for own in (tag, None))
        lemmas: dict[str, float] = defaultdict(float)
        for weight, rules in zip((2, 1, 1), (by_head, *by_ending), strict=True):
            for rule, chance in rules.items():
                if lemma := rule.applied(form):
                    lemmas[lemma] += weight * chance * (KNOWN_LEMMA if lemma in self.known_lemmas else 1)
        best = max(lemmas, key=lemmas.__getitem__, default=form)
        return Guess(best, lemmas[best] / (sum(lemmas.values()) or 1))


def voted(members: Sequence[Guesses], weights: Sequence[float]) -> Guesses:
    """Each member's guess counts by its weight and its chance. Only those that fill a column vote on it."""
    found: Guesses = {}
    for column in dict.fromkeys(column for own in members for column in own):
        voters = [
            (own[column], weight) for own, weight in zip(members, weights, strict=True) if column in own
        ]
        found[column] = []
        for word in range(len(voters[0][0])):
            shares: dict[str, float] = defaultdict(float)
            for guesses, weight in voters:
                shares[guesses[word].value] += weight * guesses[word].chance
            found[column].append(Guess(*max(shares.items(), key=lambda share: share[1])))
    return found


def columns_to_fill(names: Sequence[str], fillable: set[str]) -> tuple[str, ...]:
    """From the names that the user gave. `all` is those that the model has learned."""
    asked = {name.strip().upper() for name in names}
    if unknown := sorted(asked - {*COLUMNS, "ALL"}):
        raise InputError(f"--fill has {unknown[0].lower()!r}, but takes upos, xpos, feats and lemma, or all.")
    if lacking := [
        name for name in COLUMNS if name in (COLUMNS if "ALL" in asked else asked) and name not in fillable
    ]:
        losses = " and ".join(dict.fromkeys(f"`{LOSSES[name]}`" for name in lacking))
        said = (
            f"This model cannot fill {', '.join(lacking)}. That takes a model trained with {losses} above 0, "
            "on a treebank with such annotation. `train --from` can add it."
        )
        if "ALL" not in asked:
            raise InputError(said)
        log.warning("%s", said)
    return tuple(name for name in COLUMNS if name in fillable and asked & {name, "ALL"})
