"""The API for using a model: load, parse, evaluate, compare. None of it needs Ray, Optuna or MLflow."""

from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from dataclasses import asdict
from functools import cached_property
from os import PathLike
from typing import TYPE_CHECKING, Any, BinaryIO

from conllu import TokenList

from arcsweep._arguments import (
    Location,
    optional_text,
    path,
    require_at_least,
)
from parser.config.schema import MAX_BEAM
from parser.data.compression import open_decompressed
from parser.data.conllu.reading import read_sentences, read_trees
from parser.data.conllu.sentences import Sentence, blocks_of
from parser.data.conllu.token_lists import as_token_list, tags_of, trees_in, words_of
from parser.errors import InputError
from parser.evaluation import scores
from parser.evaluation.objective import LAS
from parser.storage import replacing

if TYPE_CHECKING:
    from parser.decoding.confidence import Calibration

Trees = Location | Iterable[TokenList]


class Parser:
    """A saved model, ready to parse. Get one from `load`."""

    def __init__(
        self,
        model: Location,
        *,
        device: str = "auto",
        threads: int = 1,
        beam: int | None = None,
        pretrained: Location | None = None,
    ) -> None:
        from parser.devices import choose_device
        from parser.model.ensemble_folder import load_predictor

        require_at_least(1, threads=threads, beam=beam)
        if beam is not None and beam > MAX_BEAM:
            raise InputError(f"--beam is {beam}, but must be at most {MAX_BEAM}.")
        self._model = load_predictor(path(model), choose_device(device), beam, optional_text(pretrained))
        self._folder, self._threads = path(model).absolute(), threads

    @cached_property
    def _calibration(self) -> "Calibration":
        from parser.model.dev_votes import calibration_of

        return calibration_of(self._folder)

    def parse(
        self, sentences: Iterable[TokenList | Sequence[str]], *, confidence: bool = False
    ) -> list[TokenList]:
        """Copies of the sentences, each a `TokenList` or a list of words, with `head` and `deprel` set.

        A model with a tagger also sets `upos`, and a model of gold tags needs it. With `confidence`, each
        word's `misc` gets `Confidence`: the chance that its head and its relation are both right.
        """
        from parser.devices import cpu_threads
        from parser.model.predictor import CONFIDENCE

        parsed = [as_token_list(sentence) for sentence in sentences]
        words = [words_of(tokens) for tokens in parsed]
        tags = [tags_of(sentence) for sentence in words] if self._model.reads_tags else None
        with cpu_threads(self._threads):
            forms = [[word["form"] for word in sentence] for sentence in words]
            trees = self._model.predict(forms, tags, self._calibration if confidence else None)
        for sentence, tree in zip(words, trees, strict=True):
            for word, chance in zip(sentence, tree.pop(CONFIDENCE, ()), strict=False):
                word["misc"] = {**(word.get("misc") or {}), CONFIDENCE: chance}
            for index, word in enumerate(sentence):
                word.update({column.lower(): values[index] for column, values in tree.items()})
        return parsed

    def _stream(self, source: BinaryIO, name: str, out: BinaryIO, confidence: bool = False) -> None:
        from parser.devices import cpu_threads

        with cpu_threads(self._threads):
            calibration = self._calibration if confidence else None
            for block in blocks_of(self._model.parse(read_sentences(source, name), calibration)):
                out.write(block.encode())
        out.flush()


def load(
    model: Location,
    *,
    device: str = "auto",
    threads: int = 1,
    beam: int | None = None,
    pretrained: Location | None = None,
) -> Parser:
    """Open a model folder. `beam` replaces its beam's width, and `pretrained` its encoder's location."""
    return Parser(model, device=device, threads=threads, beam=beam, pretrained=pretrained)


def parse(
    model: Location,
    source: Location | BinaryIO,
    out: Location | BinaryIO,
    *,
    device: str = "auto",
    threads: int = 1,
    beam: int | None = None,
    pretrained: Location | None = None,
    confidence: bool = False,
) -> None:
    """Stream CoNLL-U with predicted trees. `source` and `out` are each a path or a binary stream."""
    with ExitStack() as files:
        if isinstance(source, str | PathLike):
            name, stream = str(path(source)), files.enter_context(open_decompressed(path(source)))
        else:
            name, stream = str(getattr(source, "name", "the input")), source
        parser = load(model, device=device, threads=threads, beam=beam, pretrained=pretrained)
        if isinstance(out, str | PathLike):
            target = path(out).resolve()
            if target == path(name).resolve():
                raise InputError(f"{out} is the input, whose trees would be lost. Choose another `out`.")
            is_device = target.exists() and not target.is_file()
            out = files.enter_context(target.open("wb") if is_device else replacing(target))
        parser._stream(stream, name, out, confidence)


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
    """Test the LAS of two parses, or two `final` folders. Returns what `arcsweep compare --json` prints."""
    from reports.statistics.differences import difference, paired_bootstrap, scores_of

    trees = _trees(gold, "gold")
    if len(trees) < 2:
        raise InputError(f"{trees[0].source} has one sentence, which is too few to resample.")
    folders = [path(own) for own in (a, b) if isinstance(own, str | PathLike) and path(own).is_dir()]
    if len(folders) == 1:
        raise InputError(f"{folders[0]} is a folder. Compare two parses, or two `final` folders.")
    words = LAS.words_by_sentence(trees)
    if folders:
        from orchestration.results.finals_input import counts_against, scored_final

        right_a, right_b = (counts_against(trees, scored_final(folder)).right for folder in folders)
    else:
        right_a, right_b = (LAS.right_by_sentence(trees, _trees(*own))[None] for own in [(a, "a"), (b, "b")])
    found = (
        difference(right_a, right_b, words) if folders else paired_bootstrap(right_a[0], right_b[0], words)
    )
    return {
        "las_a": float(scores_of(right_a, words).mean()),
        "las_b": float(scores_of(right_b, words).mean()),
        "seeds": [len(right_a), len(right_b)],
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
