"""The API for using a model: load it, and parse sentences. None of it needs Ray, Optuna or MLflow."""

import io
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, BinaryIO

import conllu
from conllu import Token, TokenList

from arcsweep._arguments import Location, optional_text, path, require_at_least
from parser.config.schema import MAX_BEAM
from parser.data.conllu.reading import decoded, partial_trees, sentences_of
from parser.data.conllu.sentences import Sentence, blocks_of
from parser.data.conllu.token_lists import as_sentence, as_token_list, set_columns, tags_of, words_of
from parser.errors import InputError
from parser.text.plain import sentences_by_line
from parser.text.visible import visible

if TYPE_CHECKING:
    from parser.decoding.confidence import Calibration
    from parser.model.predictor import Request
    from parser.text.tokenizer import Tokenizer

INPUTS = ("conllu", "text", "sentences", "lines")
Fill = str | Sequence[str] | None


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
        from parser.model.folder import load_predictor

        require_at_least(1, threads=threads, beam=beam)
        if beam is not None and beam > MAX_BEAM:
            raise InputError(f"--beam is {beam}, but must be at most {MAX_BEAM}.")
        self._device = choose_device(device)
        self._model = load_predictor(path(model), self._device, beam, optional_text(pretrained))
        self._folder, self._threads = path(model).absolute(), threads

    @cached_property
    def _calibration(self) -> "Calibration":
        from parser.model.dev_votes import calibration_of

        return calibration_of(self._folder)

    @cached_property
    def _tokenizer(self) -> "Tokenizer":
        from parser.text.tokenizer import Tokenizer

        return Tokenizer(self._folder)

    def parse(
        self,
        sentences: Iterable[TokenList | Sequence[str]] | str,
        *,
        confidence: bool = False,
        input: str | None = None,
        fill: Fill = None,
        keep_annotated: bool = False,
    ) -> list[TokenList]:
        """Copies of the sentences, each a `TokenList` or a list of words, with `head` and `deprel` set.

        With `input`, `sentences` is one text: running `text`, `sentences` on a line each, `lines` of words
        with spaces between, or `conllu`. A model with a tagger also sets `upos`, and a model of gold tags
        needs it. With `confidence`, each word's `misc` gets `Confidence`: the chance that its head and its
        relation are both right. `fill` names further columns to set: for plain text and lists of words, the
        default is all that the model has learned. `keep_annotated` keeps what is set already.
        """
        request = self._request(confidence, fill, keep_annotated)
        if isinstance(sentences, str) != (input is not None) and sentences != "":
            raise InputError("Give a list of sentences, or else one text with input='text' or input='lines'.")
        if isinstance(sentences, str):
            return list(conllu.parse(self._parsed_text(sentences, input or "lines", request)))
        return self._parsed_lists(list(sentences), request)

    def _parsed_lists(
        self, sentences: list[TokenList | Sequence[str]], request: "Request"
    ) -> list[TokenList]:
        parsed = [as_token_list(sentence) for sentence in sentences]
        annotated, plain = {}, []
        for number, (sentence, tokens) in enumerate(zip(sentences, parsed, strict=True), 1):
            if isinstance(sentence, TokenList):
                annotated[number] = words_of(tokens)
            else:
                plain.append(words_of(tokens))
        given = None
        if request.fill or request.keep_annotated:
            given = [as_sentence(words, "`sentences`", number) for number, words in annotated.items()]
            given = list(partial_trees(given)) if request.keep_annotated else given
        self._annotate(list(annotated.values()), str, request, given)
        self._annotate(plain, visible, self._for_plain_text(request), None)
        return parsed

    def _annotate(
        self,
        sentences: list[list[Token]],
        as_read: Callable[[str], str],
        request: "Request",
        given: list[Sentence] | None,
    ) -> None:
        from parser.devices import cpu_threads
        from parser.model.predictor import CONFIDENCE, changed_arcs

        forms = [[as_read(word["form"]) for word in words] for words in sentences]
        tags = [tags_of(words) for words in sentences] if self._model.reads_tags else None
        with cpu_threads(self._threads):
            annotations = self._model.predict(forms, tags, request, given)
        for words, annotation in zip(sentences, annotations, strict=True):
            heads, deprels = ([word.get(key) for word in words] for key in ("head", "deprel"))
            for word in (words[index] for index in changed_arcs(heads, deprels, annotation)):
                if isinstance(misc := word.get("misc"), dict) and CONFIDENCE in misc:
                    word["misc"] = {key: misc[key] for key in misc if key != CONFIDENCE} or None
            for word, chance in zip(words, annotation.pop(CONFIDENCE, ()), strict=False):
                word["misc"] = {**(word.get("misc") or {}), CONFIDENCE: chance}
            set_columns(words, annotation)

    def _request(
        self, confidence: bool = False, fill: Fill = None, keep_annotated: bool = False
    ) -> "Request":
        from parser.model.fillable import columns_to_fill
        from parser.model.predictor import Request

        names = fill.split(",") if isinstance(fill, str) else fill
        columns = columns_to_fill(names, self._model.unfillable, self._folder) if fill and names else ()
        return Request(columns, self._calibration if confidence else None, keep_annotated)

    def _for_plain_text(self, request: "Request") -> "Request":
        """It has nothing to overwrite, so all columns are filled unless some are named."""
        return request._replace(fill=request.fill or tuple(self._model.fillable))

    def _require_input(self, kind: str) -> None:
        if kind not in INPUTS:
            raise InputError(f"--input is {kind!r}, but must be one of {', '.join(INPUTS)}.")
        if kind != "conllu" and self._model.reads_tags:
            raise InputError(f"This model has `tags: gold`, and needs the UPOS that --input {kind} lacks.")
        if kind in ("text", "sentences"):
            self._tokenizer  # noqa: B018 (which says so if there is none)

    def _checked(self, sentences: Iterable[Sentence], request: "Request") -> Iterator[Sentence]:
        """With the faults that parsing would find, so that one input's fault stops no other in its batch."""
        for sentence in partial_trees(sentences) if request.keep_annotated else sentences:
            if len(sentence):
                sentence.tree_columns()
                self._model.given_tags([sentence])
                if request.calibration:
                    sentence.misc_with("Confidence", [""] * len(sentence))
            yield sentence

    def _sentences(self, source: BinaryIO, name: str, kind: str) -> Iterator[Sentence]:
        self._require_input(kind)
        with decoded(source) as text:
            if kind == "text":
                yield from self._tokenizer.sentences(text, name)
            elif kind == "sentences":
                yield from sentences_by_line(text, name, self._tokenizer.tokens)
            elif kind == "lines":
                yield from sentences_by_line(text, name)
            else:
                yield from sentences_of(text, name)

    def _stream(self, source: BinaryIO, name: str, out: BinaryIO, kind: str, request: "Request") -> None:
        from parser.devices import cpu_threads

        request = request if kind == "conllu" else self._for_plain_text(request)
        with cpu_threads(self._threads):
            for block in blocks_of(self._model.parse(self._sentences(source, name, kind), request)):
                out.write(block.encode())
        out.flush()

    def _parsed_text(self, text: str, kind: str, request: "Request") -> str:
        out = io.BytesIO()
        self._stream(io.BytesIO(text.encode(errors="surrogatepass")), "the input", out, kind, request)
        return out.getvalue().decode()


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
