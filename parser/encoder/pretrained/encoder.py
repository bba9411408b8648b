"""A pretrained encoder that gives one vector for each word, however long the sentence."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from parser.data.batching import batch_by_length
from parser.data.conllu.sentences import Words
from parser.data.lexicon import canonical
from parser.devices import on_device
from parser.encoder.pretrained.hub import UnsuitableEncoderError, cached_snapshot
from parser.encoder.pretrained.loading import encoder_settings, load_encoder, load_tokenizer
from parser.kernels.backend import autocast
from parser.kernels.linear import Linear
from parser.kernels.rounded import in_16_bits

BATCH_PIECES = 1500
MOST_PIECES = 512  # in one pass, if the model allows as many
PIECES_PER_WORD = 8  # a longer word, such as an address, keeps its first
SPARE_POSITIONS = 2  # RoBERTa's first positions are reserved
SAMPLED_SENTENCES = 500  # which show whether a tokeniser knows a treebank's words
LAYER_MATRICES = 12  # in a Transformer layer, counted as squares of its width
CORE_MULTIPLICATIONS = 5e10  # a second, in 16 bits, as on a Zen 3


class Span(NamedTuple):
    """A stretch of a sentence that fits the model."""

    pieces: list[int]
    words: list[int]  # for each piece: its word among those of all sentences, or -1 if it is only context


class WordEncoder(nn.Module):
    """A word's vector is the mean over its pieces and over the last `mix` of the first `depth` layers."""

    def __init__(
        self,
        source: str,
        depth: float | None,
        mix: int,
        leading_spaces: bool = True,
        revision: str | None = None,
    ) -> None:
        super().__init__()
        self.tokenizer, self.model = load_encoder(source, revision, depth)
        snapshot = cached_snapshot(source, revision)
        self.source, self.revision = source, snapshot.name if snapshot else None
        if leading_spaces:
            _add_prefix_space(self.tokenizer.backend_tokenizer.pre_tokenizer)
        self.mix, settings = mix, self.model.config
        self.width: int = settings.hidden_size
        sample = self.tokenizer(["a"], is_split_into_words=True)
        inner = [index for index, word in enumerate(sample.word_ids()) if word is not None]
        self.opening, self.closing = sample["input_ids"][: inner[0]], sample["input_ids"][inner[-1] + 1 :]
        positions = getattr(settings, "max_position_embeddings", MOST_PIECES) - SPARE_POSITIONS
        limit = min(MOST_PIECES, self.tokenizer.model_max_length, positions)
        self.room = limit - len(self.opening) - len(self.closing)
        self.unknown = self.tokenizer.unk_token_id or 0
        for name, module in list(self.model.named_modules()):
            if type(module) is nn.Linear:
                self.model.set_submodule(name, Linear.sharing(module))

    def forward(self, sentences: Sequence[Sequence[str]]) -> Tensor:
        """[words, width], for the sentences end to end."""
        spans: list[Span] = []
        count = 0
        for forms in sentences:
            spans += self._spans(forms, count)
            count += len(forms)
        sums = torch.zeros(count + 1, self.width, device=self.model.device)  # the last row takes the context
        for batch in batch_by_length(np.array([len(span.pieces) for span in spans]), BATCH_PIECES):
            pieces, words = (self._padded([spans[i][part] for i in batch]) for part in range(2))
            with autocast(sums):
                found = self.model(pieces.clamp(min=0), attention_mask=pieces >= 0, output_hidden_states=True)
            mixed = torch.stack(
                [F.layer_norm(x.float(), [self.width]) for x in found.hidden_states[-self.mix :]]
            )
            sums.index_add_(0, words.flatten() % len(sums), mixed.sum(0).flatten(0, 1))
        return F.layer_norm(sums[:-1], [self.width])

    def round_to_16_bits(self) -> None:
        """Trade a little exactness for speed. It can then no longer be trained or moved."""
        for name, module in list(self.model.named_modules()):
            if isinstance(module, Linear):
                self.model.set_submodule(name, in_16_bits(module))

    def _spans(self, forms: Sequence[str], first_word: int) -> Iterator[Span]:
        """Spans overlap by half, and a piece is read in the one that gives it the most context."""
        by_word = [own[:PIECES_PER_WORD] or [self.unknown] for own in _pieces_by_word(self.tokenizer, forms)]
        pieces = [piece for own in by_word for piece in own]
        words = [word for word, own in enumerate(by_word, first_word) for _ in own]
        done, margin = 0, self.room // 4
        while done < len(pieces):
            start = max(0, min(done - margin, len(pieces) - self.room))
            end = min(start + self.room, len(pieces))
            until = end if end == len(pieces) else end - margin
            before, after = len(self.opening) + done - start, end - until + len(self.closing)
            yield Span(
                [*self.opening, *pieces[start:end], *self.closing],
                [-1] * before + words[done:until] + [-1] * after,
            )
            done = until

    def _padded(self, rows: list[list[int]]) -> Tensor:
        longest = max(map(len, rows))
        return on_device(np.array([row + [-1] * (longest - len(row)) for row in rows]), self.model.device)


def require_encoder(source: str, revision: str | None, *treebanks: Words) -> None:
    """Fetch it now, so that a wrong name or script fails before any trial does."""
    encoder_settings(source, revision)
    tokenizer = load_tokenizer(source, revision)
    for sentences in treebanks:
        require_known_words(tokenizer, source, sentences)
    load_encoder(source, revision, depth=1)


def require_known_words(tokenizer: Any, source: str, sentences: Words) -> None:
    by_word = _pieces_by_word(tokenizer, _sample(sentences))
    unknown = sum(not pieces or tokenizer.unk_token_id in pieces for pieces in by_word)
    if 2 * unknown > len(by_word):
        raise UnsuitableEncoderError(
            f"`pretrained: {source}` reads {unknown / len(by_word):.0%} of train's words as unknown. "
            "Choose an encoder that was trained on this script."
        )


def encoding_seconds(source: str, revision: str | None, depth: float | None, sentences: Words) -> float:
    """About how long one core takes to read them, from a count of its operations."""
    settings, tokenizer = encoder_settings(source, revision, depth), load_tokenizer(source, revision)
    per_word = np.mean(
        [min(len(own), PIECES_PER_WORD) for own in _pieces_by_word(tokenizer, _sample(sentences))]
    )
    weights = settings.num_hidden_layers * LAYER_MATRICES * settings.hidden_size**2
    return float(per_word * sum(map(len, sentences)) * weights / CORE_MULTIPLICATIONS)


def _sample(sentences: Words) -> list[str]:
    return [form for forms in sentences[:: 1 + len(sentences) // SAMPLED_SENTENCES] for form in forms]


def _pieces_by_word(tokenizer: Any, forms: Sequence[str]) -> list[list[int]]:
    encoded = tokenizer(
        [canonical(form) for form in forms], is_split_into_words=True, add_special_tokens=False, verbose=False
    )
    by_word: list[list[int]] = [[] for _ in forms]
    for piece, word in zip(encoded["input_ids"], encoded.word_ids(), strict=True):
        by_word[word].append(piece)
    return by_word


def _add_prefix_space(step: Any) -> None:
    """A byte-level tokeniser reads a word without its space as the rest of another.

    Some, such as ModernBERT's, ignore `add_prefix_space`. One that splits the text before this step would
    then put a space before each part, and is left as it is.
    """
    from tokenizers.pre_tokenizers import ByteLevel

    if isinstance(step, ByteLevel):
        step.add_prefix_space = True
