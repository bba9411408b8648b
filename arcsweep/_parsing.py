"""The API for one parser: train, load, parse, evaluate, compare. None of it needs Ray, Optuna or MLflow."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import asdict
from os import PathLike
from typing import Any, BinaryIO

from conllu import TokenList

from arcsweep._arguments import (
    Location,
    Locations,
    changes_of,
    name_or_path,
    optional_path,
    path,
    require_at_least,
    treebank_of,
)
from parser.config.files import changed, load_config, settle_vectors
from parser.config.schema import MAX_BEAM
from parser.data.compression import open_decompressed
from parser.data.conllu.reading import read_sentences, read_trees
from parser.data.conllu.sentences import Sentence, blocks_of
from parser.data.conllu.token_lists import as_token_list, tags_of, trees_in, words_of
from parser.data.preparation import CURRENT
from parser.errors import InputError
from parser.evaluation import scores
from parser.evaluation.objective import LAS
from parser.storage import replacing, require_unused

Trees = Location | Iterable[TokenList]


def train(
    config: Location | None = None,
    *,
    out: Location,
    treebank: Location | None = None,
    train: Locations | None = None,
    dev: Location | None = None,
    train_fraction: float = 1.0,
    vectors: Location | None = None,
    epochs: int | None = None,
    overrides: Mapping[str, Any] | None = None,
    seed: int | None = None,
    device: str = "auto",
    threads: int = 1,
    resume: bool = False,
    progress: bool = False,
) -> dict[str, Any]:
    """Train a parser into the folder `out`, and return what `arcsweep train --json` prints.

    The config is `default` and the seed 0, unless given or stored in a model that is resumed.
    """
    from arcsweep._progress import training_progress
    from parser.data.corpus import Corpus
    from parser.devices import choose_device, cpu_threads
    from parser.model.folder import preparation_in, read_description
    from parser.training.into_folder import IN_THE_WAY, is_started, train_into

    require_at_least(0, seed=seed)
    folder = path(out)
    if resume and is_started(folder):
        base, description = read_description(folder)
        seed = description["training"]["seed"] if seed is None else seed
        preparation = preparation_in(description)
    else:
        require_unused(folder, IN_THE_WAY)
        base, preparation = load_config("default"), CURRENT
    base = base if config is None else load_config(name_or_path(config))
    resolved = settle_vectors(changed(base, changes_of(overrides, epochs)), vectors is not None)
    chosen = choose_device(device)
    with cpu_threads(threads), training_progress(progress) as watcher:
        data = treebank_of(treebank, train, dev, None, train_fraction)
        corpus = Corpus.read(data, optional_path(vectors), resolved.keep_vectors, preparation)
        history = train_into(folder, resolved, corpus, seed or 0, chosen, resume, [watcher])
    best = LAS.best_epoch(history)
    tagged = best.tag_accuracy
    return {
        "model": str(folder),
        "tags": resolved.tags,
        "best_epoch": best.epoch,
        "stopped_by": "epochs" if len(history) >= resolved.epochs else "patience",
        "dev": {"uas": best.uas, "las": best.las} | ({} if tagged is None else {"tag_accuracy": tagged}),
        "epochs": [epoch.model_dump() for epoch in history],
    }


class Parser:
    """A saved model, ready to parse. Get one from `load`."""

    def __init__(
        self, model: Location, *, device: str = "auto", threads: int = 1, beam: int | None = None
    ) -> None:
        from parser.devices import choose_device
        from parser.model.folder import load_model

        require_at_least(1, threads=threads, beam=beam)
        if beam is not None and beam > MAX_BEAM:
            raise InputError(f"--beam is {beam}, but must be at most {MAX_BEAM}.")
        self._model, self._threads = load_model(path(model), choose_device(device)), threads
        self._model.beam = beam or self._model.beam

    def parse(self, sentences: Iterable[TokenList | Sequence[str]]) -> list[TokenList]:
        """Copies of the sentences, each a `TokenList` or a list of words, with `head` and `deprel` set.

        A model with a tagger also sets `upos`, and a model of gold tags needs it.
        """
        from parser.devices import cpu_threads

        parsed = [as_token_list(sentence) for sentence in sentences]
        words = [words_of(tokens) for tokens in parsed]
        tags = [tags_of(sentence) for sentence in words] if self._model.config.tags == "gold" else None
        with cpu_threads(self._threads):
            trees = self._model.predict([[word["form"] for word in sentence] for sentence in words], tags)
        for sentence, tree in zip(words, trees, strict=True):
            for index, word in enumerate(sentence):
                word.update({column.lower(): values[index] for column, values in tree.items()})
        return parsed

    def _stream(self, source: BinaryIO, name: str, out: BinaryIO) -> None:
        from parser.devices import cpu_threads

        with cpu_threads(self._threads):
            for block in blocks_of(self._model.parse(read_sentences(source, name))):
                out.write(block.encode())
        out.flush()


def load(model: Location, *, device: str = "auto", threads: int = 1, beam: int | None = None) -> Parser:
    """Open a model folder. `beam` replaces the width in its config."""
    return Parser(model, device=device, threads=threads, beam=beam)


def parse(
    model: Location,
    source: Location | BinaryIO,
    out: Location | BinaryIO,
    *,
    device: str = "auto",
    threads: int = 1,
    beam: int | None = None,
) -> None:
    """Stream CoNLL-U with predicted trees. `source` and `out` are each a path or a binary stream."""
    with ExitStack() as files:
        if isinstance(source, str | PathLike):
            name, stream = str(path(source)), files.enter_context(open_decompressed(path(source)))
        else:
            name, stream = str(getattr(source, "name", "the input")), source
        parser = load(model, device=device, threads=threads, beam=beam)
        if isinstance(out, str | PathLike):
            target = path(out).resolve()
            if target == path(name).resolve():
                raise InputError(f"{out} is the input, whose trees would be lost. Choose another `out`.")
            is_device = target.exists() and not target.is_file()
            out = files.enter_context(target.open("wb") if is_device else replacing(target))
        parser._stream(stream, name, out)


def _trees(given: Trees, role: str) -> list[Sentence]:
    return read_trees(path(given)) if isinstance(given, str | PathLike) else trees_in(given, f"`{role}`")


def evaluate(gold: Trees, predicted: Trees) -> dict[str, Any]:
    """Score trees against others, and return what `arcsweep eval --json` prints."""
    both = _trees(gold, "gold"), _trees(predicted, "predicted")
    return {
        **asdict(scores.evaluate(*both)),
        "tag_accuracy": scores.tag_accuracy(*both),
        "non_projective": asdict(scores.non_projective_scores(*both)),
    }


def compare(gold: Trees, a: Trees, b: Trees) -> dict[str, Any]:
    """Test two parses' LAS with a paired bootstrap. Returns what `arcsweep compare --json` prints."""
    import numpy as np

    from reports.statistics.differences import paired_bootstrap, scores_of

    trees = _trees(gold, "gold")
    if len(trees) < 2:
        raise InputError(f"{trees[0].source} has one sentence, which is too few to resample.")
    words = np.array([len(tree) for tree in trees])
    right_a, right_b = (
        LAS.right_by_sentence(trees, _trees(a, "a")),
        LAS.right_by_sentence(trees, _trees(b, "b")),
    )
    found = paired_bootstrap(right_a, right_b, words)
    return {
        "las_a": float(scores_of(right_a, words)),
        "las_b": float(scores_of(right_b, words)),
        "difference": found.value,
        "interval": list(found.interval),
        "p_value": found.p_value,
        "words": int(words.sum()),
        "sentences": len(trees),
    }


def download(
    name: str, *, release: str = "2.16", out: Location | None = None, mirror: str | None = None
) -> str:
    """Fetch a UD treebank into `out`, by default a folder of its name, and return that folder."""
    from parser.data.download import download_treebank

    folder = path(name if out is None else out)
    download_treebank(name, release, folder, mirror)
    return str(folder)
