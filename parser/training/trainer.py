"""The training loop: encode a batch once, roll it out without gradients, then score all its states."""

import math
import time
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import safetensors.torch
import torch
from torch import Tensor
from torch.utils.checkpoint import checkpoint

from parser.attention_measures import attention_measures
from parser.config.schema import Config
from parser.data.batching import batch_by_length, batches_per_epoch
from parser.data.corpus import Corpus
from parser.data.lexicon import PREFIXES, RESERVED, SUFFIXES, TAG, UNKNOWN, VECTOR, WORD
from parser.data.sentences import Sentence
from parser.devices import flushed_denormals, seeded
from parser.errors import RunError, interruptible
from parser.evaluation import evaluate, tag_accuracy
from parser.kernels.precision import precision
from parser.model import untrained_model
from parser.rollout import roll_out
from parser.rollout.plain import Step
from parser.rollout.static import follow_gold
from parser.tagging.jackknife import TRAIN_TAGS, trained_tagger
from parser.training.averaging import Averaging
from parser.training.grafting import Grafter, Lesson
from parser.training.history import Epoch, best_epoch, is_finished
from parser.training.losses import LOSSES
from parser.training.optimizer import Optimizer
from parser.transitions.steps import Teacher

# The most pairs of a state and a token that attention scores at once. Past that, a batch is scored in
# chunks whose activations are recomputed during the backward pass.
CHUNK_PAIRS = 250_000

SCHEDULES: dict[str, Callable[[float], float]] = {
    "constant": lambda done: 1.0,
    "linear": lambda done: 1 - done,
    "cosine": lambda done: (1 + math.cos(math.pi * done)) / 2,
}


class Losses(NamedTuple):
    states: Tensor  # of every state that a batch passes through
    auxiliary: Tensor  # summed and weighted


class Trainer:
    """Every random draw follows from the seed and the epoch's number, so a resumed run repeats exactly."""

    def __init__(self, config: Config, corpus: Corpus, seed: int, device: torch.device) -> None:
        self.config, self.corpus, self.seed, self.device = config, corpus, seed, device
        self.history: list[Epoch] = []
        self.train_tags: np.ndarray | None = None  # the tagger's, for each token
        with seeded([seed, 0], device):
            self.model = untrained_model(config, corpus)
        self.network = self.model.network.to(device)
        self.parameters = [parameter for parameter in self.network.parameters() if parameter.requires_grad]
        self.optimizer = Optimizer(self.network, config, batches_per_epoch(corpus.train.lengths, config))
        self.averaging = Averaging(self.network, config.averaging)
        self.encoder_seconds = 0.0
        if contextual := self.network.embeddings.contextual:
            dev = [tree.forms for tree in corpus.dev]
            contextual.prepare([*corpus.train.forms, *dev])
            self.encoder_seconds = contextual.seconds_saved(dev)
        self.lesson = Lesson(corpus.train, np.arange(len(corpus.train.features)))
        grafts = config.applicable().get("grafting")
        self.grafter = Grafter(corpus.train, corpus.lexicon.deprels) if grafts else None
        counts = np.maximum(corpus.word_counts(), 1)
        self.chance_to_keep = (1 - config.token_dropout) * counts / (counts + config.unknown_alpha)
        self.chance_to_keep[:RESERVED] = 1

    @property
    def finished(self) -> bool:
        return is_finished(self.history, self.config)

    @property
    def at_best(self) -> bool:
        """Whether the weights are those of the best epoch so far."""
        return best_epoch(self.history) is self.history[-1]

    def use_tagger(self, stored: bytes) -> None:
        """Take what `trained_tagger` has made, here or for another trial."""
        assert self.model.tagger
        tensors = safetensors.torch.load(stored)
        self.train_tags = tensors.pop(TRAIN_TAGS).numpy()
        self.model.tagger.load_state_dict(tensors)

    def predicted_tags(self) -> np.ndarray:
        """Trains the tagger, unless it has come from elsewhere."""
        if self.train_tags is None:
            self.use_tagger(trained_tagger(self.config, self.corpus, self.device))
        assert self.train_tags is not None
        return self.train_tags

    @interruptible()
    def run_epoch(self, on_words: Callable[[int], None] = lambda words: None) -> list[Sentence]:
        """Train for an epoch, add it to `history`, and return its dev predictions."""
        number = len(self.history) + 1
        if self.model.tagger:
            self.predicted_tags()  # before the clock starts
        started, cpu_before = time.perf_counter(), time.process_time()
        with seeded([self.seed, number], self.device) as rng, self.averaging.training(number - 1):
            if self.grafter:
                self.lesson = self.grafter.draw(self.config.grafting, rng)
            lengths = self.lesson.trees.lengths
            words = int(lengths.sum())
            batches = batch_by_length(lengths, self.config.batch_words, self.config.batch_sentences, rng)
            loss = self.train_on(batches, rng, on_words)
        trained = time.perf_counter()
        predictions = list(self.model.parse(self.corpus.dev))
        parsed = time.perf_counter()
        scores = evaluate(self.corpus.dev, predictions)
        self.history.append(
            Epoch(
                epoch=number,
                loss=loss / words,
                las=scores.las,
                uas=scores.uas,
                tag_accuracy=tag_accuracy(self.corpus.dev, predictions) if self.model.tagger else None,
                train_seconds=trained - started,
                train_words=words,
                dev_seconds=parsed - trained,
                dev_words=scores.words,
                encoder_seconds=self.encoder_seconds,
                cpu_seconds=time.process_time() - cpu_before,
                attention=attention_measures(self.model, self.corpus.dev),
            )
        )
        return predictions

    @flushed_denormals()
    def train_on(
        self, batches: list[np.ndarray], rng: np.random.Generator, on_words: Callable[[int], None]
    ) -> float:
        """Learn from one epoch's batches, and return their summed loss."""
        words = [int(self.lesson.trees.lengths[batch].sum()) for batch in batches]
        mean_words = sum(words) / len(batches)  # one divisor for all, so that every word weighs the same
        total, violations = 0.0, 0
        needed_violations = self.config.min_violations if self.config.loss == "margin" else 0
        for index, batch in enumerate(batches):
            with precision(self.config.precision, self.device):
                losses = self.losses(batch, rng)
                loss = losses.states.sum()
                ((loss + losses.auxiliary) / mean_words).backward()
            total += loss.item()
            if not math.isfinite(total):
                raise RunError(f"Training diverged in epoch {len(self.history) + 1}. Try a lower `lr`.")
            violations += int(losses.states.count_nonzero()) if needed_violations else 0
            if violations >= needed_violations or index == len(batches) - 1:
                self._update(len(self.history) * len(batches) + index, self.config.epochs * len(batches))
                violations = 0
            if self.averaging.is_due(index + 1, len(batches)):
                self.optimizer.settle()
                self.averaging.update(len(self.history) + (index + 1) / len(batches))
            on_words(words[index])
        self.optimizer.settle()
        return total

    def losses(self, batch: np.ndarray, rng: np.random.Generator) -> Losses:
        trees, config = self.lesson.trees, self.config
        rows, lengths = trees.padded_rows(batch), trees.lengths[batch]
        features = self._forget_words(trees.features[rows], rng)
        if self.model.tagger:
            features[..., TAG] = self.predicted_tags()[self.lesson.sources[rows]]
        self.optimizer.will_read(features)
        score = self.network.train().bind(features, lengths, [trees.forms[i] for i in batch])
        auxiliary = self.network.auxiliary(score.tokens, trees, rows)

        gold, states = trees.gold(rows, config.swap), self.model.states_for(lengths, swaps_per_word=None)
        if config.system == "arc-standard" or config.error_states:
            view, report, _ = follow_gold(self.network, states, gold, rng)
        else:
            teacher = Teacher(gold, self._needed_lead((len(batch), 2 * rows.shape[1]), rng))
            view, report, _ = Step.join(list(roll_out(score, states, teacher)))

        steps = max(1, CHUNK_PAIRS // rows.size)
        if view.places is None or len(view.step_sizes) <= steps:
            scores = score(view)[0]
        else:
            scores = torch.cat(
                [checkpoint(score, part, use_reentrant=False)[0] for part in view.split(steps)]
            )
        return Losses(
            LOSSES[config.loss](scores, torch.from_numpy(report).to(self.device), config), auxiliary
        )

    def _needed_lead(self, shape: tuple[int, int], rng: np.random.Generator) -> np.ndarray:
        """By how much the best correct action must lead in order to be followed."""
        if not self.config.exploration or len(self.history) + 1 < self.config.exploration_start:
            return np.full(shape, -np.inf)
        return self.config.margin * (rng.random(shape) < self.config.exploration_probability)

    def _forget_words(self, features: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Read some words as unknown. Their affixes and shapes stay, as those of a word that is new do."""
        forgotten = rng.random(features.shape[:2]) >= self.chance_to_keep[features[..., WORD]]
        features[forgotten, WORD] = UNKNOWN
        if not self.config.words_beside_vectors:
            features[forgotten, VECTOR] = UNKNOWN
        if self.config.affix_dropout:
            affixes = features[..., PREFIXES.start : SUFFIXES.stop]
            affixes[rng.random(affixes.shape) < self.config.affix_dropout] = UNKNOWN
        return features

    def _update(self, batch: int, batches: int) -> None:
        """One optimiser step, at this batch among those of all epochs."""
        config = self.config
        share = SCHEDULES[config.schedule](batch / batches) * min(1, (batch + 1) / (config.warmup + 1))
        self.optimizer.step(share)
