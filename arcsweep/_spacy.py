"""A model as spaCy's tokeniser, and as a component. spaCy finds both through entry points."""

import io
from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise
from pathlib import Path

import numpy as np
import spacy
from spacy.attrs import DEP, HEAD
from spacy.language import Language
from spacy.parts_of_speech import IDS
from spacy.tokens import Doc, Token
from spacy.util import DummyTokenizer, minibatch
from spacy.vocab import Vocab

import arcsweep
from arcsweep._inner_packages import claim

NAME, TOKENIZER_NAME = "arcsweep", "arcsweep.Tokenizer.v1"
WORDS = "arcsweep.words"  # the key in `doc.user_data` of a multiword token's words, beside its offset


class Tokenizer(DummyTokenizer):
    """A multiword token is split only if its words spell it, since a `Doc` must spell the text."""

    def __init__(self, vocab: Vocab, model: str) -> None:
        claim()
        from parser.text.tokenizer import Tokenizer

        self.vocab, self.tokenizer = vocab, Tokenizer(Path(model))

    def __call__(self, text: str) -> Doc:
        pieces: list[str] = []
        spaces: list[bool] = []
        starts: list[bool | None] = []
        words, done = {}, 0
        for start, end, own, is_first in [*self._spans(text), (len(text), len(text), [], False)]:
            if pieces and text.startswith(" ", done) and done < start:
                spaces[-1], done = True, done + 1
            for piece, opens in [(text[done:start], False), (text[start:end], is_first)]:
                if piece:
                    pieces.append(piece)
                    spaces.append(False)
                    starts.append(opens and any(piece.strip() for piece in pieces[:2][: len(pieces) - 1]))
            if own:
                words[WORDS, start] = own
            done = end
        starts[:1] = [True] * bool(pieces)
        return Doc(self.vocab, words=pieces, spaces=spaces, sent_starts=starts or None, user_data=words)

    def _spans(self, text: str) -> Iterator[tuple[int, int, list[str], bool]]:
        """Each token's place, its words if they differ from its text, and whether it opens a sentence."""
        from parser.data.conllu.tokens import tokens_of
        from parser.text.offsets import spans_in

        sentences = self.tokenizer.sentences(io.StringIO(text, newline=None), "the text")
        tokens = [
            (token, not index) for sentence in sentences for index, token in enumerate(tokens_of(sentence))
        ]
        for (token, is_first), (start, end) in zip(
            tokens, spans_in(text, (t.form for t, _ in tokens)), strict=True
        ):
            if "".join(token.words) != text[start:end]:
                yield start, end, token.words, is_first
                continue
            for index, word in enumerate(token.words):
                yield start, (start := start + len(word)), [], is_first and not index


class Component:
    """Sets arcs, tags, features and lemmas. Without sentence boundaries, a `Doc` is one sentence."""

    def __init__(self, model: str, device: str, threads: int) -> None:
        self.parser = arcsweep.load(model, device=device, threads=threads)

    def __call__(self, doc: Doc) -> Doc:
        return next(self.pipe([doc]))

    def pipe(self, docs: Iterable[Doc], batch_size: int = 256) -> Iterator[Doc]:
        from parser.data.conllu.sentences import MAX_WORDS
        from parser.devices import cpu_threads
        from parser.model.predictor import Request

        model = self.parser._model
        for batch in minibatch(docs, batch_size):
            by_doc = list(map(_sentences, batch))
            sentences = [sentence for own in by_doc for sentence in own]
            if any(len(sentence) > MAX_WORDS for sentence in sentences):
                raise arcsweep.InputError(
                    f"A sentence has over {MAX_WORDS} words. Add a sentencizer before this component."
                )
            if model.reads_tags and not all(token.pos for sentence in sentences for token, _ in sentence):
                raise arcsweep.InputError("This model has `tags: gold`, and needs each token's `pos`.")
            forms = [[form for _, form in sentence] for sentence in sentences]
            tags = (
                [[token.pos_ for token, _ in sentence] for sentence in sentences]
                if model.reads_tags
                else None
            )
            with cpu_threads(self.parser._threads):
                found = iter(model.predict(forms, tags, Request(fill=tuple(model.fillable))))
            for doc, own in zip(batch, by_doc, strict=True):
                _annotate(doc, [([token for token, _ in sentence], next(found)) for sentence in own])
                yield doc


def _sentences(doc: Doc) -> list[list[tuple[Token, str]]]:
    """Each word, with the token that it is in."""
    from parser.text.visible import visible

    starts = [token.i for token in doc if token.is_sent_start or not token.i]
    found = (
        [
            (t, form)
            for t in doc[a:b]
            if not t.is_space
            for form in doc.user_data.get((WORDS, t.idx), [visible(t.text)])
        ]
        for a, b in pairwise([*starts, len(doc)])
    )
    return list(filter(None, found))


def _annotate(doc: Doc, sentences: list[tuple[list[Token], dict[str, list]]]) -> None:
    """A token of several words takes the one nearest the root. White space hangs on the word before it."""
    arcs: dict[int, tuple[int, str]] = {}
    for tokens, columns in sentences:
        for word in _from_the_root(columns["HEAD"]):
            if (token := tokens[word]).i not in arcs:
                head = columns["HEAD"][word]
                arcs[token.i] = (tokens[head - 1].i, columns["DEPREL"][word]) if head else (token.i, "ROOT")
                _set_columns(token, {name: cells[word] for name, cells in columns.items()})
    rows, before = np.zeros((len(doc), 2), np.int64), min(arcs, default=0)
    for token in doc:
        head, deprel = arcs.get(token.i, (before, "dep" if token.i != before else "ROOT"))
        before = token.i if token.i in arcs else before
        rows[token.i] = head - token.i, np.uint64(doc.vocab.strings.add(deprel)).astype(np.int64)
        if token.is_space:
            token.pos_, token.lemma_ = "SPACE", token.text
    doc.from_array([HEAD, DEP], rows.astype(np.uint64))


def _from_the_root(heads: list[int]) -> list[int]:
    dependents: dict[int, list[int]] = {}
    for word, head in enumerate(heads):
        dependents.setdefault(head - 1, []).append(word)
    order = list(dependents[-1])
    for word in order:
        order += dependents.get(word, [])
    return order


def _set_columns(token: Token, cells: dict[str, str]) -> None:
    """`pos` takes only UD's own tags. `tag` is the XPOS, or else the UPOS."""
    known = {name: cell for name, cell in cells.items() if cell != "_"}
    if known.get("UPOS") in IDS:
        token.pos_ = known["UPOS"]
    if tag := known.get("XPOS") or known.get("UPOS"):
        token.tag_ = tag
    if "FEATS" in cells and all(part.count("=") == 1 for part in known.get("FEATS", "=").split("|")):
        token.set_morph(known.get("FEATS", ""))
    if "LEMMA" in cells:
        token.lemma_ = cells["LEMMA"]


@spacy.registry.tokenizers(TOKENIZER_NAME)
def make_tokenizer(model: str) -> Callable[[Language], Tokenizer]:
    return lambda nlp: Tokenizer(nlp.vocab, model)


@Language.factory(
    NAME,
    default_config={"device": "auto", "threads": 1},
    assigns=["token.head", "token.dep", "token.pos", "token.tag", "token.morph", "token.lemma", "doc.sents"],
)
def make_component(nlp: Language, name: str, model: str, device: str, threads: int) -> Component:
    return Component(model, device, threads)
