"""The one builder of training data: it reads what a `Data` describes, splits it, and removes overlap."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from typing import Any, NamedTuple

from parser.config.schema import Config
from parser.data.conllu.reading import read_trees
from parser.data.conllu.sentences import NO_HEAD, Sentence, Words
from parser.data.corpus import Corpus
from parser.data.credits import Credit, licence_in, passed_on
from parser.data.description import Data, DataRecord
from parser.data.lexicon import LABELLED, Lexicon, vector_keys
from parser.data.overlap import Seen, apart_from, wording_hash
from parser.data.plain_text import PlainText, side_by_side
from parser.data.splits import draw_share, folds_of, hold_out
from parser.data.treebank import DEMO, Treebank, checksum, credit_for, extra_files
from parser.data.vectors import Vectors, read_vectors
from parser.errors import InputError

Trees = list[Sentence]

log = logging.getLogger("arcsweep")


class Parent(NamedTuple):
    """What the data takes from a model that training starts from."""

    lexicon: Lexicon
    vectors: Vectors | None
    seen: Seen
    checksum: str  # of its weights
    credits: Sequence[Credit] = ()


@dataclass(frozen=True)
class Dataset:
    record: DataRecord
    train: Trees
    dev: Trees
    holdout: Trees = field(default_factory=list)
    extra: dict[str, Trees] = field(default_factory=dict)  # further treebanks, by name
    vectors: Vectors | None = None  # those from a file and from the text, side by side
    parent: Parent | None = None
    text: PlainText | None = None
    labelled: Trees = field(default_factory=list)  # a teacher's trees for sentences of the text
    given_vectors: Vectors | None = None  # those from the file alone

    @property
    def splits(self) -> dict[str, Trees]:
        """By their names in the record's checksums."""
        extra = {f"extra-{number}": trees for number, trees in enumerate(self.extra.values(), 1)}
        found = {"train": self.train, "dev": self.dev, "holdout": self.holdout, **extra}
        found["labelled"] = self.labelled
        return {name: trees for name, trees in found.items() if trees}

    @property
    def trained_on(self) -> Trees:
        return [*self.train, *chain(*self.further.values())]

    @property
    def further(self) -> dict[str, Trees]:
        """What `extra_share` applies to."""
        return self.extra | ({LABELLED: self.labelled} if self.labelled else {})

    @cached_property
    def corpus(self) -> Corpus:
        keys, earlier = (
            self.vectors.keys if self.vectors else (),
            self.parent.lexicon if self.parent else None,
        )
        lexicon = Lexicon.build(
            self.train, keys, self.further, earlier, self.record.fixed_entries, self.record.leading_spaces
        )
        return Corpus.build(self.train, self.dev, self.vectors, self.further, lexicon)

    @property
    def words(self) -> Words:
        return [tree.forms for tree in self.train]

    @cached_property
    def seen(self) -> Seen:
        own = Seen(train=list(map(wording_hash, self.trained_on)), dev=list(map(wording_hash, self.dev)))
        return Seen.joined([own, self.parent.seen] if self.parent else [own])

    def for_test(self, test: Trees) -> "Dataset":
        """Without the training sentences that the test set has. Dev stays as it is."""
        rest = self._without(test, "the test set")
        if self.text and not self.record.keep_overlap and len(self.text.apart_from(test)) < len(self.text):
            rest = rest.with_text(self.text, test, len(self.vectors.keys) if self.vectors else 0)
        return rest._recorded(test=checksum(test))

    def with_text(self, text: PlainText, scored: Trees, keep_vectors: int) -> "Dataset":
        """Less the scored sentences, and with vectors from it. Text that gives none is left out."""
        kept = text if self.record.keep_overlap else text.apart_from(scored)
        if count := len(text) - len(kept):
            log.info("Sentences of the text that are scored too, and that are left out: %d.", count)
        vectors, given = kept.vectors(keep_vectors) if kept else None, self.given_vectors
        joined = side_by_side(given, vectors) if given and vectors else vectors or given
        rest = replace(self, text=kept if vectors else None, vectors=joined)
        return rest._with_record(overlap=self.record.overlap + count)._recorded()

    def with_labelled(self, trees: Trees, teacher: str, credits: Sequence[Credit] = ()) -> "Dataset":
        """`credits` are for what the teacher learned from."""
        test = {part: value for part, value in self.record.checksums.items() if part == "test"}
        known = {(own.kind, own.name) for own in self.record.all_credits}
        inherited = passed_on((own for own in credits if (own.kind, own.name) not in known), "teacher")
        return (
            replace(self, labelled=trees)._with_record(teacher=teacher, inherited=inherited)._recorded(**test)
        )

    def folds(self, count: int) -> list["Dataset"]:
        if count == 1:
            return [self]
        parts = folds_of([*self.train, *self.dev], count)
        if not all(dev for _, dev in parts):
            raise InputError(f"{self.dev[0].source} has too few whole trees for --folds {count}.")
        return [replace(self, train=train, dev=dev)._without(dev) for train, dev in parts]

    def require_usable(self, config: Config, test: Trees | None = None) -> None:
        """Refuse data that lacks what this config reads or learns from."""
        tags, needs_gold_path = config.tags, config.system == "arc-standard" or config.error_states
        if needs_gold_path and config.decoder != "graph" and self.corpus.train.lacks_heads.any():
            raise InputError(
                "`system: arc-standard` and `error_states` learn from whole trees alone. Without all heads, "
                "use `system: arc-hybrid` or `decoder: graph`."
            )
        if isinstance(config.extra_share, tuple) and len(config.extra_share) != len(self.further):
            raise InputError(
                f"`extra_share` has {len(config.extra_share)} numbers, for {len(self.further)} further "
                "treebanks. Give one number, or one for each --extra-train."
            )
        self.corpus.require_input(tags)
        for trees in (self.trained_on, self.dev, self.holdout, test or []):
            withheld = [tree for tree in trees if tree.is_withheld]
            if tags == "gold":
                for tree in trees:
                    tree.required_tags(tags)
            elif 2 * len(withheld) > len(trees):
                raise InputError(
                    f"{withheld[0].location()}: the words are withheld, and each FORM is `_`. Add the text "
                    "as the treebank's README says, or parse from the tags alone with --set tags=gold."
                )

    def _without(self, scored: Trees, name: str = "") -> "Dataset":
        """With a `name` for the scored sentences, it says how many training sentences are left out."""
        if self.record.keep_overlap:
            return self
        hashes = set(map(wording_hash, scored))
        if not (train := apart_from(hashes, self.train)):
            raise InputError(
                f"Every sentence of {self.train[0].source} is also in {scored[0].source}, which is scored. "
                "So nothing is left to train on."
            )
        extra = {own: left for own, trees in self.extra.items() if (left := apart_from(hashes, trees))}
        rest = replace(self, train=train, extra=extra)
        if (count := len(self.trained_on) - len(rest.trained_on)) and name:
            log.info("Training sentences that %s has too, and that are left out: %d.", name, count)
        return rest._with_record(overlap=self.record.overlap + count)

    def _recorded(self, **more: str) -> "Dataset":
        sums = {name: checksum(trees) for name, trees in self.splits.items()}
        sums |= {"vectors": self.vectors.sha256} if self.vectors else {}
        sums |= {"from": self.parent.checksum} if self.parent else {}
        sums |= {"text": self.text.checksum} if self.text else {}
        words = {name: sum(map(len, trees)) for name, trees in self.splits.items()}
        words |= {"text": self.text.words} if self.text else {}
        return self._with_record(checksums=sums | more, extra_names=list(self.extra), words=words)

    def _with_record(self, **changes: Any) -> "Dataset":
        return replace(self, record=self.record.model_copy(update=changes))


def treebank_of(data: Data) -> Treebank:
    return Treebank(data.treebank, data.train, data.dev, partial=data.partial)


def read_dataset(
    data: Data, keep_vectors: int = 0, parent: Parent | None = None, seen: Seen | None = None
) -> Dataset:
    """All but the text, which `read_sources` adds. Dev lacks what the parent, or a teacher, has `seen`.

    Each file is read once, since it may be a pipe. No test split is opened.
    """
    if not 0 < data.train_fraction <= 1:
        raise InputError(f"--train-fraction is {data.train_fraction}, but must be above 0 and at most 1.")
    treebank = treebank_of(data)
    train, whole_dev, unscored = read_train_and_dev(data, parent.seen if parent else seen)
    train = draw_share(train, data.train_fraction, together=False)[0]
    log.info("Read %s for training, and %s for dev.", _size(train), _size(whole_dev))
    _tell_missing_columns(train)
    extra, credits = {}, {"train": credit_for(treebank.name, treebank.files("train"))}
    for name, files in extra_files(data.extra_train).items():
        extra[name] = [tree for file in files for tree in _usable(read_trees(file, partial=data.partial))]
        log.info("Read %s of %s for training.", _size(extra[name]), name)
        credits[f"extra {name}"] = credit_for(name, files)
    if data.text:
        licences = dict.fromkeys(licence_in(place) if place.is_dir() else None for place in data.text)
        names, licence = (
            ", ".join(place.resolve().name for place in data.text),
            None if None in licences else "; ".join(map(str, licences)),
        )
        credits["text"] = Credit(kind="text", name=names, licence=licence)
    data = data.changed({"leading_spaces": parent.lexicon.leading_spaces} if parent else {})
    record = DataRecord(
        **dict(data), name=treebank.name, release=treebank.release, checksums={}, unscored=unscored
    )
    holdout, dev = _set_aside(whole_dev, data.holdout)
    dataset = Dataset(record.with_absolute_paths(), train, dev, holdout, extra)._without(whole_dev, "dev")
    vectors = parent.vectors if parent else None
    if data.vectors and not parent:
        forms = {form for tree in (*dataset.trained_on, *whole_dev) for form in tree.forms}
        vectors = read_vectors(
            data.vectors, keep_vectors, {key for form in forms for key in vector_keys(form)}
        )
        credits["vectors"] = Credit(
            kind="vectors", name=data.vectors.name, size=f"{len(vectors.keys):,} vectors"
        )
    dataset = dataset._with_record(
        credits=credits, inherited=passed_on(parent.credits, "parent") if parent else []
    )
    return replace(dataset, vectors=vectors, given_vectors=vectors, parent=parent)._recorded()


def read_train_and_dev(data: Data, seen: Seen | None) -> tuple[Trees, Trees, int]:
    """Also returns how many sentences of a given dev are left out, since they were `seen` in training."""
    treebank = treebank_of(data)
    train = _usable(treebank.read("train"))
    if data.treebank == DEMO:
        log.info("The demo treebank is synthetic: its scores say nothing about a real language.")
    if not treebank.has("dev"):
        train, dev = hold_out(train, data.group_copies, seen)
        log.warning("There is no dev file: a seeded part of train is held out (%d sentences).", len(dev))
        return train, dev, 0
    given = _complete(treebank.read("dev"))
    dev = seen.scorable(given) if seen and not data.keep_overlap else given
    return train, dev, len(given) - len(dev)


def _usable(trees: Trees) -> Trees:
    """Those with a head. It says what partial annotation leaves unused."""
    kept = [tree for tree in trees if max(tree.heads) != NO_HEAD]
    if not kept:
        raise InputError(f"{trees[0].source} has no word with a head, so there is nothing to learn from.")
    if not all(tree.is_complete for tree in trees):
        arcs = [arc for tree in kept for arc in zip(tree.heads, tree.deprels, strict=True)]
        log.warning(
            "%s: %d sentences have no head and are left out. Of the other %d words, %d have no head, and %d "
            "more have no relation.",
            *(trees[0].source, len(trees) - len(kept), len(arcs)),
            sum(head == NO_HEAD for head, _ in arcs),
            sum(head != NO_HEAD and deprel == "_" for head, deprel in arcs),
        )
    return kept


def _complete(dev: Trees) -> Trees:
    if not (kept := [tree for tree in dev if tree.is_complete]):
        raise InputError(f"{dev[0].source} has no whole tree, and only those can be scored.")
    if len(kept) < len(dev):
        log.warning(
            "%d of dev's %d sentences are unfinished, and are left out.", len(dev) - len(kept), len(dev)
        )
    return kept


def _set_aside(dev: Trees, share: float) -> tuple[Trees, Trees]:
    if not 0 <= share < 1:
        raise InputError(f"--holdout is {share}, but must be a share of dev, from 0 to below 1.")
    if not share:
        return [], dev
    aside, rest = draw_share(dev, share, together=True)
    if len(aside) < 2 or not rest:
        raise InputError(f"--holdout {share} leaves too few of dev's {len(dev)} sentences on one side.")
    log.info("%d of dev's %d sentences are set aside for `confirm`.", len(aside), len(dev))
    return aside, rest


def _tell_missing_columns(train: Trees) -> None:
    if missing := [
        name for name in ("LEMMA", "UPOS", "XPOS", "FEATS") if not any(tree.has(name) for tree in train)
    ]:
        log.info("Columns that train lacks, and that the model cannot learn from it: %s.", ", ".join(missing))


def _size(sentences: Trees) -> str:
    return f"{len(sentences):,} sentences with {sum(map(len, sentences)):,} words"
