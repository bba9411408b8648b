"""A pretrained encoder as a part of the network's input."""

import time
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


class PretrainedOptions(Options, frozen=True):
    pretrained: str
    pretrained_depth: int | None
    pretrained_mix: int


class Contextual(nn.Module):
    """The base of both uses. The root, and padding, get zeros."""

    width: int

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
        """These will be read many times."""

    def seconds_saved(self, sentences: Words) -> float:
        """How much longer these would take to read, had they not been prepared."""
        return 0.0


class Tuned(Contextual):
    def __init__(self, options: PretrainedOptions, leading_spaces: bool) -> None:
        super().__init__()
        self.encoder = WordEncoder(
            str(options.pretrained), options.pretrained_depth, options.pretrained_mix, leading_spaces
        )
        self.width = self.encoder.width

    def vectors(self, sentences: Words) -> Tensor:
        return self.encoder(sentences)


class Frozen(Contextual):
    """The encoder is no part of the network, so nothing trains or stores it. A probe notices another one."""

    probe: Tensor

    def __init__(self, options: PretrainedOptions, leading_spaces: bool) -> None:
        super().__init__()
        self.settings = str(options.pretrained), options.pretrained_depth, options.pretrained_mix
        self.__dict__["encoder"] = encoder = WordEncoder(*self.settings, leading_spaces)
        self.width, self.known = encoder.width, dict[tuple[str, ...], np.ndarray]()
        self.register_buffer("probe", torch.from_numpy(frozen_vectors(encoder, PROBE)).float())
        self.register_load_state_dict_pre_hook(Frozen._require_same_encoder)

    def prepare(self, sentences: Words) -> None:
        self.known = _by_sentence(sentences, np.asarray(cached_vectors(self._encoder(), sentences)))

    def seconds_saved(self, sentences: Words) -> float:
        """From an evenly spaced sample."""
        words = sum(map(len, sentences))
        sample, started = sentences[:: max(1, words // TIMED_WORDS)], time.perf_counter()
        frozen_vectors(self._encoder(), sample)
        return (time.perf_counter() - started) * words / sum(map(len, sample))

    def vectors(self, sentences: Words) -> Tensor:
        new = [forms for forms in sentences if tuple(forms) not in self.known]
        found = _by_sentence(new, frozen_vectors(self._encoder(), new)) if new else {}
        rows = [found[key] if key in found else self.known[key] for key in map(tuple, sentences)]
        return torch.from_numpy(np.concatenate(rows)).to(self.probe.device).to(self.probe.dtype)

    def _encoder(self) -> WordEncoder:
        return self.__dict__["encoder"].to(self.probe.device)

    def _require_same_encoder(self, stored: dict[str, Tensor], prefix: str, *rest: Any) -> None:
        then, now = stored.get(f"{prefix}probe", self.probe).cpu(), self.probe.cpu()
        if then.shape != now.shape or not torch.allclose(then, now, atol=PROBE_TOLERANCE):
            raise InputError(
                f"`pretrained: {self.settings[0]}` is no longer the encoder that this was trained with."
            )


def _by_sentence(sentences: Words, vectors: np.ndarray) -> dict[tuple[str, ...], np.ndarray]:
    ends = np.cumsum([len(forms) for forms in sentences])
    return {tuple(forms): vectors[end - len(forms) : end] for forms, end in zip(sentences, ends, strict=True)}


PRETRAINED_USES: dict[str, type[Frozen | Tuned]] = {"frozen": Frozen, "tuned": Tuned}
