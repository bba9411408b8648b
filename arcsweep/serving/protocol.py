"""UDPipe's `process` method: from its parameters to a job, and from the parsed sentences to its `result`."""

import io
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby, tee

from arcsweep._parsing import Parser
from arcsweep.serving.engine import Job
from parser.data.conllu.sentences import MAX_WORDS, Sentence, format_sentences
from parser.data.conllu.tokens import Token, text_of, tokens_of
from parser.errors import InputError
from parser.model.predictor import Request
from parser.text.offsets import spans_in
from parser.text.plain import pieces_of, sentence_of
from parser.text.training import TOKENIZER

SOURCE = "data"  # in messages
INPUTS = {"conllu": "conllu", "horizontal": "lines", "vertical": "vertical"}
OUTPUTS: dict[str, Callable[[Sentence], str]] = {
    "horizontal": lambda sentence: " ".join(form.replace(" ", "\xa0") for form in sentence.forms) + "\n",
    "vertical": lambda sentence: "\n".join(sentence.forms) + "\n\n",
    "plaintext": lambda sentence: text_of(tokens_of(sentence)).rstrip() + "\n",
}


@dataclass
class Served:
    name: str
    parser: Parser
    _requests: dict[tuple[bool, bool], Request] = field(default_factory=dict)

    @cached_property
    def features(self) -> list[str]:
        model = self.parser._model
        has_tokenizer = (self.parser._folder / TOKENIZER).exists() and not model.reads_tags
        return ["tokenizer"] * has_tokenizer + ["tagger"] * bool(model.fillable) + ["parser"]

    @cached_property
    def is_calibrated(self) -> bool:
        try:
            return bool(self.parser._calibration)
        except InputError:
            return False

    def request(self, tags: bool, confidence: bool) -> Request:
        """One object for each kind, by which the engine tells the jobs that can share a batch."""
        fill, calibration = (
            tuple(self.parser._model.fillable) * tags,
            self.parser._calibration if confidence else None,
        )
        return self._requests.setdefault((tags, confidence), Request(fill, calibration))


class Call:
    """`tokenizer`, `tagger` and `parser` are on if present. Each may hold options, with `;` between."""

    def __init__(self, models: Mapping[str, Served], parameters: Mapping[str, str]) -> None:
        if (name := parameters.get("model") or next(iter(models))) not in models:
            raise InputError(f"There is no model {name[:100]!r}. This server has: {', '.join(models)}.")
        if "data" not in parameters:
            raise InputError("The parameter `data` is missing.")
        self.model, self.data = models[name], parameters["data"]
        self.steps = {
            step: _options(parameters[step])
            for step in ("tokenizer", "tagger", "parser")
            if step in parameters
        }
        self.output = (parameters.get("output") or "conllu").partition("=")[0]
        if self.output not in ("conllu", *OUTPUTS):
            raise InputError(
                f"`output` is {self.output[:100]!r}, but must be one of conllu, {', '.join(OUTPUTS)}."
            )
        if "tokenizer" in self.steps:
            if "tokenizer" not in self.model.features:
                raise InputError(
                    f"The model {name} has no tokeniser. Give it tokenised input, as horizontal or conllu."
                )
            self.kind = "sentences" if "presegmented" in self.steps["tokenizer"] else "text"
        elif (kind := (parameters.get("input") or "conllu").partition("=")[0]) in INPUTS:
            self.kind = INPUTS[kind]
        else:
            raise InputError(f"`input` is {kind[:100]!r}, but must be one of {', '.join(INPUTS)}.")
        if "confidence" in self.steps.get("parser", ()) and not self.model.is_calibrated:
            raise InputError(f"The model {name} keeps no votes on dev, and so gives no confidence.")
        self.given: list[Sentence] = []  # as they were read, if their trees are to stay

    def job(self) -> Job:
        parser, request = self.model.parser, None
        if self.steps.keys() & {"tagger", "parser"}:
            request = self.model.request("tagger" in self.steps, "confidence" in self.steps.get("parser", ()))
        return Job(parser, request, self._sentences(request))

    def result(self, parsed: list[Sentence]) -> str:
        if self.given:
            pairs = zip(parsed, self.given, strict=True)
            parsed = [
                new.annotated({key: old.column(key) for key in ("HEAD", "DEPREL")}) for new, old in pairs
            ]
        if self.output == "conllu":
            return format_sentences(parsed)
        return "".join(map(OUTPUTS[self.output], filter(len, parsed)))

    def _sentences(self, request: Request | None) -> Iterator[Sentence]:
        parser = self.model.parser
        if self.kind == "vertical":
            parser._require_input("lines")
            sentences = _vertical(self.data)
        else:
            sentences = parser._sentences(
                io.BytesIO(self.data.encode(errors="surrogateescape")), SOURCE, self.kind
            )
        if "ranges" in self.steps.get("tokenizer", ()):
            sentences = _with_ranges(sentences, self.data)
        for sentence in parser._checked(sentences, request) if request else sentences:
            self.given += [sentence] * (self.steps.keys() & {"tagger", "parser"} == {"tagger"})
            yield sentence


def _options(text: str) -> set[str]:
    return {option.partition("=")[0].strip() for option in text.split(";")}


def _vertical(data: str) -> Iterator[Sentence]:
    """A word on each line, and a blank line after each sentence."""
    lines = pieces_of(io.StringIO(data, newline=None), SOURCE, len(data) + 1)
    blocks = (
        list(words)
        for is_word, words in groupby((line.partition("\t")[0].strip() for line in lines), bool)
        if is_word
    )
    for number, words in enumerate(blocks, 1):
        if len(words) > MAX_WORDS:
            raise InputError(f"Sentence {number} has over {MAX_WORDS} words. Put a blank line after each.")
        yield sentence_of([Token(word, [word]) for word in words], number, SOURCE)


def _with_ranges(sentences: Iterator[Sentence], data: str) -> Iterator[Sentence]:
    """Each token gets its place in the text, as `TokenRange=start:end`."""
    sentences, ahead = tee(sentences)
    spans = spans_in(data, (token.form for sentence in ahead for token in tokens_of(sentence)))
    for sentence in sentences:
        row, lines = next(i for i, line in enumerate(sentence.lines) if line[0] != "#"), list(sentence.lines)
        for token, (start, end) in zip(tokens_of(sentence), spans, strict=False):
            cells, _, misc = lines[row].rpartition("\t")
            lines[row] = f"{cells}\t{'' if misc == '_' else misc + '|'}TokenRange={start}:{end}"
            row += 1 + len(token.words) * bool(token.words[1:])
        yield Sentence(SOURCE, 1, lines=lines, word_lines=sentence.word_lines, forms=sentence.forms)
