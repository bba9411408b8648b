"""An encoder that nothing trains. The models of a process share it, since it takes seconds to load."""

import hashlib
import time
from contextlib import suppress
from pathlib import Path
from weakref import WeakValueDictionary

import numpy as np
import torch

from parser.config.options import Options
from parser.data.conllu.sentences import Words
from parser.encoder.pretrained.encoder import WordEncoder
from parser.encoder.pretrained.hub import cached_snapshot

PROBE = [["Arcs", "join", "2", "words", "."]]
TIMED_WORDS = 500


class PretrainedOptions(Options, frozen=True):
    pretrained: str
    pretrained_depth: int | float | None
    pretrained_mix: int
    pretrained_revision: str | None = None
    pretrained_precision: str = "float32"

    def encoder(self, leading_spaces: bool) -> WordEncoder:
        return WordEncoder(
            self.pretrained,
            self.pretrained_depth,
            self.pretrained_mix,
            leading_spaces,
            self.pretrained_revision,
        )


class FrozenEncoder:
    def __init__(self, options: PretrainedOptions, leading_spaces: bool, device: torch.device) -> None:
        self.words, self.device = options.encoder(leading_spaces), device
        self.fingerprint = _fingerprint(options, leading_spaces, device)
        self.probe = self.vectors(PROBE)  # exact, and so alike on every machine
        self.words.to(device)
        if options.pretrained_precision == "16-bit":
            self.words.round_to_16_bits()
        self._timings: dict[tuple[tuple[str, ...], ...], float] = {}

    @classmethod
    def shared(
        cls, options: PretrainedOptions, leading_spaces: bool, device: torch.device
    ) -> "FrozenEncoder":
        if (found := _in_use.get(_fingerprint(options, leading_spaces, device))) is None:
            found = cls(options, leading_spaces, device)
            _in_use[found.fingerprint] = found
        return found

    @torch.no_grad()
    def vectors(self, sentences: Words) -> np.ndarray:
        """float16 [words, width], for the sentences end to end."""
        return self.words(sentences).half().cpu().numpy()

    def seconds_for(self, sentences: Words) -> float:
        """From an evenly spaced sample, which is timed once."""
        words = sum(map(len, sentences))
        sample = tuple(map(tuple, sentences[:: max(1, words // TIMED_WORDS)]))
        if sample not in self._timings:
            started = time.perf_counter()
            self.vectors(sample)
            self._timings[sample] = time.perf_counter() - started
        return self._timings[sample] * words / sum(map(len, sample))


_in_use = WeakValueDictionary[str, FrozenEncoder]()


def _fingerprint(options: PretrainedOptions, leading_spaces: bool, device: torch.device) -> str:
    """Of all that the vectors depend on. Sizes and dates stand for the files, which are slow to read."""
    files = []
    with suppress(ValueError, ImportError):  # no name on the hub, or no library, which loading then says
        folder = cached_snapshot(options.pretrained, options.pretrained_revision) or Path(options.pretrained)
        files = [(str(p), p.stat().st_size, p.stat().st_mtime_ns) for p in sorted(folder.glob("*"))]
    settings = options.pretrained_depth, options.pretrained_mix, options.pretrained_precision, leading_spaces
    return hashlib.sha256(ascii([files, settings, str(device)]).encode()).hexdigest()
