"""Filling UPOS, XPOS, FEATS and LEMMA, from the heads' scores and from what train has for the same form."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from functools import cached_property
from itertools import chain
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from parser.data.analyses import ANALYSES, LEMMA_RULES, TAG_COLUMNS, TAG_SETS
from parser.data.conllu.sentences import NO_TAG, Words, morph_features_of
from parser.data.lemmas import Rule
from parser.data.lexicon import MORPH_FEATURES, RESERVED, Lexicon, canonical
from parser.devices import on_device
from parser.heads.head import Encoded
from parser.model.endings import Endings
from parser.model.lemmatizer import Analysis, Lemmatizer
from parser.model.network import Network
from parser.model.tag_sets import TagSets

SEEN = 7.0  # added to the log-probability of a tag set that train has for the form
CLASH = 1e3  # taken from that of one which disagrees with a cell that stays
FREQUENT = 1e-5  # by its rank, to settle tag sets that the heads cannot tell apart
BY_ENDING = 0.7  # the weight of a new form's ending
LEAST_BY_ENDING = 1e-4  # the chance of a tag set that the ending never has
RULES_TRIED = 30


class Guess(NamedTuple):
    value: str
    chance: float


Guesses = dict[str, list[Guess]]  # by column, for the words of a batch end to end
Kept = dict[str, list[str]]  # likewise: the cells that stay in the output, and `_` for the others


class Filler:
    """UPOS, XPOS and FEATS are chosen together, among the sets that train has, so they never clash."""

    def __init__(self, network: Network, lexicon: Lexicon) -> None:
        entries, self.heads = lexicon.entries, network.heads
        stored = [tuple(tags.split("\t")) for tags in entries.get(TAG_SETS, [])]
        self.has_morphology = "morphology" in self.heads and bool(stored)
        stored = stored or [(tag, "_", "_") for tag in entries.get("tags", [])]
        self.tag_sets = TagSets(stored, upos_alone=not self.has_morphology)
        self.choices = self.tag_sets.choices
        tag_rows = {tag or "_": row for row, tag in enumerate(entries.get("tags", []), RESERVED)}
        self.upos_rows = [tag_rows.get(tags[0], 0) for tags in self.choices]
        features = entries[MORPH_FEATURES] if self.has_morphology else []
        self.features = np.array(
            [[feature in morph_features_of(*tags[1:]) for tags in self.choices] for feature in features],
            np.float32,
        )
        self.rules = [Rule(*rule.split("\t")) for rule in entries.get(LEMMA_RULES, [])]
        analyses = [
            Analysis(form, stored[int(number)][0], self.tag_sets.meanings[int(number)], lemma)
            for form, number, lemma in (analysis.split("\t") for analysis in entries.get(ANALYSES, []))
        ]
        self.lemmatizer = Lemmatizer(analysis for analysis in analyses if analysis.lemma not in NO_TAG)
        self.seen: dict[str, list[Analysis]] = defaultdict(list)  # by the form in lower case
        for analysis in analyses:
            self.seen[analysis.form.lower()].append(analysis)

    def guesses(self, encoded: Encoded, batch: Words, columns: Collection[str], kept: Kept) -> Guesses:
        forms = [canonical(form) for words in batch for form in words]
        is_word = np.arange(encoded.tokens.shape[1]) < encoded.lengths[:, None]
        words = encoded.tokens.flatten(0, 1)[on_device(np.flatnonzero(is_word), encoded.tokens.device)]
        chosen, chances = self._tag_sets(words, forms, kept)
        found = {
            name: [
                Guess(self.choices[own][index], chance) for own, chance in zip(chosen, chances, strict=True)
            ]
            for index, name in enumerate(TAG_COLUMNS)
            if name in columns
        }
        return found | ({"LEMMA": self._lemmas(words, forms, chosen, chances)} if "LEMMA" in columns else {})

    @cached_property
    def _tags_by_ending(self) -> Endings[int]:
        return Endings((form, own) for form, analyses in self.seen.items() for own in _whole_sets(analyses))

    def _scores(self, head: str, words: Tensor) -> Tensor:
        return self.heads[head].get_submodule("linear")(words).float().cpu()

    def _tag_sets(self, words: Tensor, forms: list[str], kept: Kept) -> tuple[list[int], list[float]]:
        scores = np.tile(-FREQUENT * np.arange(len(self.choices), dtype=np.float32), (len(forms), 1))
        scores[:, [tags[0] == "_" for tags in self.choices]] -= CLASH  # of a word that train left untagged
        if "upos" in self.heads:
            scores += self._scores("upos", words).numpy()[:, self.upos_rows]
        if self.has_morphology:
            scores += (self._scores("morphology", words) @ torch.from_numpy(self.features)).numpy()
        cells = zip(*(kept[column] for column in (*TAG_COLUMNS, "LEMMA")), strict=True)
        for own, form, (*tags, lemma) in zip(scores, forms, cells, strict=True):
            self._add_evidence(own, form.lower(), lemma)
            if set(tags) != {"_"}:
                own -= CLASH * self.tag_sets.disagreement(*tags)
        chances, chosen = torch.from_numpy(scores).softmax(1).max(1)
        return chosen.tolist(), chances.tolist()

    def _add_evidence(self, scores: np.ndarray, form: str, kept_lemma: str) -> None:
        """What train has for the form. An analysis that lacks a column adds nothing to a whole one."""
        analyses = self.seen.get(form, [])
        whole = _whole_sets(analyses)
        others = (own.tag_sets for own in analyses if whole.keys().isdisjoint(own.tag_sets))
        scores[list(chain(whole, *others))] += SEEN
        if self.has_morphology and not whole:
            likely = self._tags_by_ending.chances(form)
            scores[list(likely)] += BY_ENDING * np.log1p(np.array([*likely.values()]) / LEAST_BY_ENDING)
        if kept_lemma != "_" and (agreeing := [own.tag_sets for own in analyses if own.lemma == kept_lemma]):
            clashing = (
                own.tag_sets for own in analyses if own.lemma.lower() not in (kept_lemma.lower(), "_")
            )
            scores[list(set(chain(*clashing)).difference(*agreeing))] -= CLASH

    def _lemmas(
        self, words: Tensor, forms: list[str], chosen: list[int], chances: list[float]
    ) -> list[Guess]:
        tags = [self.choices[own][0] for own in chosen]
        known = map(self.lemmatizer.from_train, forms, tags, chosen)
        found = [Guess(lemma or "", chance) for lemma, chance in zip(known, chances, strict=True)]
        if new := [word for word, guess in enumerate(found) if not guess.value]:
            best = self._scores("lemma", words[new]).softmax(1).topk(min(RULES_TRIED, len(self.rules)))
            for word, rules, own in zip(new, best.indices.tolist(), best.values.tolist(), strict=True):
                by_head = dict(zip(map(self.rules.__getitem__, rules), own, strict=True))
                found[word] = Guess(*self.lemmatizer.by_rule(forms[word], tags[word], by_head))
        return found


def _whole_sets(analyses: list[Analysis]) -> dict[int, None]:
    """In order, and each once."""
    return dict.fromkeys(own.tag_sets[0] for own in analyses if len(own.tag_sets) == 1)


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
