"""A pretrained encoder as a part of the network's input."""

from collections import deque
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from parser.data.conllu.sentences import Words
from parser.devices import on_device
from parser.encoder.pretrained.cache import cached_vectors
from parser.encoder.pretrained.encoder import WordEncoder
from parser.encoder.pretrained.frozen import FrozenEncoder, PretrainedOptions
from parser.errors import InputError

SIZE = 0.3  # of the entries, as for word vectors
PROBE_TOLERANCE = 0.05  # machines differ by less

BySentence = dict[tuple[str, ...], np.ndarray]

_trained_over = deque[FrozenEncoder](maxlen=1)  # which stays loaded for a worker's next trial


class Contextual(nn.Module):
    """The base of both uses. The root, and padding, get zeros."""

    encoder: WordEncoder
    width: int
    revision: str | None  # on the hub

    def forward(self, sentences: Words, size: int) -> Tensor:
        """[B, size, width]"""
        vectors = self.vectors(sentences) * SIZE
        is_word = np.arange(size) < np.array([len(forms) for forms in sentences])[:, None]
        rows = on_device(np.flatnonzero(is_word), vectors.device)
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
        self._use(torch.device("cpu"))
        self.width, self.revision, self.prepared = self.encoder.width, self.encoder.revision, np.zeros(0)
        self.latest: BySentence | None = None  # the last batch's vectors, if other models share them
        self.known: BySentence = {}  # the vectors of the prepared sentences
        self.grafted: BySentence = {}  # the rows of `prepared` for the words of each
        self.register_buffer("probe", torch.from_numpy(self.frozen.probe).float())
        self.register_load_state_dict_pre_hook(Frozen._require_same_encoder)

    def prepare(self, sentences: Words) -> None:
        _trained_over.append(self._on_device())
        self.prepared = np.asarray(cached_vectors(self.frozen, sentences))
        self.known = _by_sentence(sentences, self.prepared)

    def carry_over(self, sentences: Words, sources: np.ndarray) -> None:
        self.grafted = _by_sentence(sentences, sources)

    def seconds_saved(self, sentences: Words) -> float:
        return self._on_device().seconds_for(sentences)

    def vectors(self, sentences: Words) -> Tensor:
        if self.training and self.grafted:
            rows = [self.prepared[self.grafted[tuple(forms)]] for forms in sentences]
        else:
            new = [forms for forms in sentences if tuple(forms) not in self.known]
            found = self._encoded(new) if new else {}
            rows = [found[key] if key in found else self.known[key] for key in map(tuple, sentences)]
        return on_device(np.concatenate(rows), self.probe.device, self.probe.dtype)

    def _encoded(self, sentences: Words) -> BySentence:
        found = {} if self.latest is None else self.latest
        if not found.keys() >= set(map(tuple, sentences)):
            found.clear()
            found |= _by_sentence(sentences, self._on_device().vectors(sentences))
        return found

    def _on_device(self) -> FrozenEncoder:
        if self.frozen.device != self.probe.device:
            self._use(self.probe.device)
        return self.frozen

    def _use(self, device: torch.device) -> None:
        self.frozen = FrozenEncoder.shared(self.options, self.leading_spaces, device)
        self.__dict__["encoder"] = self.frozen.words  # so that torch does not take it for a part

    def _require_same_encoder(self, stored: dict[str, Tensor], prefix: str, *rest: Any) -> None:
        then, now = stored.get(f"{prefix}probe", self.probe).cpu(), self.probe.cpu()
        if then.shape != now.shape or not torch.allclose(then, now, atol=PROBE_TOLERANCE):
            raise InputError(
                f"`pretrained: {self.options.pretrained}` is no longer the encoder this was trained with."
            )


def share_frozen_encoders(inputs: Sequence[Contextual | None]) -> None:
    """An encoder then reads a batch once for all that have it."""
    latest: dict[str, BySentence] = {}
    for own in inputs:
        if isinstance(own, Frozen):
            own.latest = latest.setdefault(own.frozen.fingerprint, {})


def _by_sentence(sentences: Words, vectors: np.ndarray) -> BySentence:
    ends = np.cumsum([len(forms) for forms in sentences])
    return {tuple(forms): vectors[end - len(forms) : end] for forms, end in zip(sentences, ends, strict=True)}


PRETRAINED_USES: dict[str, type[Frozen | Tuned]] = {"frozen": Frozen, "tuned": Tuned}
