"""A pretrained encoder as a part of the network's input."""

import time
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from parser.config.options import Options
from parser.data.conllu.sentences import Words
from parser.encoder.pretrained.cache import cached_vectors, frozen_vectors
from parser.encoder.pretrained.encoder import WordEncoder
from parser.errors import InputError

SIZE = 0.3  # of the entries, as for word vectors
PROBE = [["Arcs", "join", "2", "words", "."]]
TIMED_WORDS = 500
PROBE_TOLERANCE = 0.05  # machines differ by less

BySentence = dict[tuple[str, ...], np.ndarray]


class PretrainedOptions(Options, frozen=True):
    pretrained: str
    pretrained_depth: int | float | None
    pretrained_mix: int
    pretrained_revision: str | None = None

    def encoder(self, leading_spaces: bool) -> WordEncoder:
        return WordEncoder(
            self.pretrained,
            self.pretrained_depth,
            self.pretrained_mix,
            leading_spaces,
            self.pretrained_revision,
        )


class Contextual(nn.Module):
    """The base of both uses. The root, and padding, get zeros."""

    encoder: WordEncoder
    width: int
    revision: str | None  # on the hub

    def forward(self, sentences: Words, size: int) -> Tensor:
        """[B, size, width]"""
        vectors = self.vectors(sentences) * SIZE
        is_word = np.arange(size) < np.array([len(forms) for forms in sentences])[:, None]
        rows = torch.from_numpy(np.flatnonzero(is_word)).to(vectors.device)
        return (
            vectors.new_zeros(is_word.size, self.width)
            .index_copy(0, rows, vectors)
            .unflatten(0, is_word.shape)
        )

    def vectors(self, sentences: Words) -> Tensor:
        raise NotImplementedError

    def prepare(self, sentences: Words) -> None:
        """These are train and dev, which will be read many times."""

    def carry_over(self, sentences: Words, sources: np.ndarray) -> None:
        """Training will read these, whose words are copies of the prepared words with these numbers."""

    def seconds_saved(self, sentences: Words) -> float:
        """How much longer these would take to read, had they not been prepared."""
        return 0.0


class Tuned(Contextual):
    def __init__(self, options: PretrainedOptions, leading_spaces: bool) -> None:
        super().__init__()
        self.encoder = options.encoder(leading_spaces)
        self.width, self.revision = self.encoder.width, self.encoder.revision

    def vectors(self, sentences: Words) -> Tensor:
        return self.encoder(sentences)


class Frozen(Contextual):
    """The encoder is no part of the network, so nothing trains or stores it. A probe notices another one."""

    probe: Tensor

    def __init__(self, options: PretrainedOptions, leading_spaces: bool) -> None:
        super().__init__()
        self.options, self.leading_spaces = options, leading_spaces
        self.__dict__["encoder"] = encoder = options.encoder(leading_spaces)
        self.width, self.revision, self.prepared = encoder.width, encoder.revision, np.zeros(0)
        self.latest: BySentence | None = None  # the last batch's vectors, if other models share them
        self.known: BySentence = {}  # the vectors of the prepared sentences
        self.grafted: BySentence = {}  # the rows of `prepared` for the words of each
        self.register_buffer("probe", torch.from_numpy(frozen_vectors(encoder, PROBE)).float())
        self.register_load_state_dict_pre_hook(Frozen._require_same_encoder)

    def prepare(self, sentences: Words) -> None:
        self.prepared = np.asarray(cached_vectors(self._encoder(), sentences))
        self.known = _by_sentence(sentences, self.prepared)

    def carry_over(self, sentences: Words, sources: np.ndarray) -> None:
        self.grafted = _by_sentence(sentences, sources)

    def seconds_saved(self, sentences: Words) -> float:
        """From an evenly spaced sample."""
        words = sum(map(len, sentences))
        sample, started = sentences[:: max(1, words // TIMED_WORDS)], time.perf_counter()
        frozen_vectors(self._encoder(), sample)
        return (time.perf_counter() - started) * words / sum(map(len, sample))

    def vectors(self, sentences: Words) -> Tensor:
        if self.training and self.grafted:
            rows = [self.prepared[self.grafted[tuple(forms)]] for forms in sentences]
        else:
            new = [forms for forms in sentences if tuple(forms) not in self.known]
            found = self._encoded(new) if new else {}
            rows = [found[key] if key in found else self.known[key] for key in map(tuple, sentences)]
        return torch.from_numpy(np.concatenate(rows)).to(self.probe.device).to(self.probe.dtype)

    def _encoded(self, sentences: Words) -> BySentence:
        found = {} if self.latest is None else self.latest
        if not found.keys() >= set(map(tuple, sentences)):
            found.clear()
            found |= _by_sentence(sentences, frozen_vectors(self._encoder(), sentences))
        return found

    def _encoder(self) -> WordEncoder:
        return self.__dict__["encoder"].to(self.probe.device)

    def _require_same_encoder(self, stored: dict[str, Tensor], prefix: str, *rest: Any) -> None:
        then, now = stored.get(f"{prefix}probe", self.probe).cpu(), self.probe.cpu()
        if then.shape != now.shape or not torch.allclose(then, now, atol=PROBE_TOLERANCE):
            raise InputError(
                f"`pretrained: {self.options.pretrained}` is no longer the encoder this was trained with."
            )


def share_frozen_encoders(inputs: Sequence[Contextual | None]) -> None:
    """Those with equal options get one encoder, which reads a batch once for all of them."""
    shared: dict[tuple[PretrainedOptions, bool], tuple[WordEncoder, BySentence]] = {}
    for own in inputs:
        if isinstance(own, Frozen):
            key = own.options, own.leading_spaces
            own.__dict__["encoder"], own.latest = shared.setdefault(key, (own.__dict__["encoder"], {}))


def _by_sentence(sentences: Words, vectors: np.ndarray) -> BySentence:
    ends = np.cumsum([len(forms) for forms in sentences])
    return {tuple(forms): vectors[end - len(forms) : end] for forms, end in zip(sentences, ends, strict=True)}


PRETRAINED_USES: dict[str, type[Frozen | Tuned]] = {"frozen": Frozen, "tuned": Tuned}
