"""The training loop: encode a batch once, and add up the losses of all heads."""

import math
import time
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import safetensors.torch
import torch
from torch import Tensor

from parser.clock import clock
from parser.config.schema import Config
from parser.data.batching import Batch, batch_by_length, batches_per_epoch
from parser.data.conllu.sentences import Sentence
from parser.data.corpus import Corpus
from parser.data.lexicon import TAG
from parser.devices import flushed_denormals, seeded
from parser.encoder.pretrained.encoder import require_known_words
from parser.errors import RunError, interruptible
from parser.evaluation.history import SHARE_DIGITS, Epoch
from parser.evaluation.objective import LAS, Objective, most_epochs
from parser.kernels.backend import precision
from parser.model.inspection import attention_measures
from parser.model.model import untrained_model
from parser.model.size import require_room
from parser.tagging.jackknife import TRAIN_TAGS, trained_tagger
from parser.training.averaging import Averaging
from parser.training.continuing import Start
from parser.training.grafting import Grafter, TrainingSet
from parser.training.optimizer import Optimizer, OptimizerOptions
from parser.training.run import Run
from parser.training.word_dropout import WordDropout, WordDropoutOptions

ROUNDING = 1e-9  # of a position in epochs
BATCHES_BETWEEN_READS = 32  # of the loss from a GPU, for which the host has to wait
ALWAYS_SCORED, MOST_APART = 4, 4  # under `dev_scoring: by-size`: the first epochs, and the gap after them
DECAY_BATCHES = 500  # under `inverse-sqrt`, the rate has halved after three times as many
SCHEDULES: dict[str, Callable[[float, float], float]] = {
    "constant": lambda batch, batches: 1.0,
    "inverse-sqrt": lambda batch, batches: (1 + batch / DECAY_BATCHES) ** -0.5,
    "linear": lambda batch, batches: 1 - batch / batches,
    "cosine": lambda batch, batches: (1 + math.cos(math.pi * (batch / batches))) / 2,
}


class Losses(NamedTuple):
    main: Tensor  # one for each decision
    auxiliary: Tensor  # summed


class Trainer:
    """Every random draw follows from the seed and the epoch's number, so a resumed run repeats exactly."""

    def __init__(
        self,
        config: Config,
        corpus: Corpus,
        seed: int,
        device: torch.device,
        objective: Objective = LAS,
        start: Start | None = None,
        last_epoch: float | None = None,
    ) -> None:
        self.config, self.corpus, self.seed, self.device = config, corpus, seed, device
        self.objective, self.last_epoch = objective, last_epoch
        self.history: list[Epoch] = []
        self.train_tags: np.ndarray | None = None  # the tagger's, for each token
        require_room(config, corpus.lexicon)
        with seeded([seed, 0], device):
            self.model = untrained_model(config, corpus, start.model.tuned_rows if start else ())
        if start:
            start.copy_into(self.model)
        self.network = self.model.network.to(device)
        self.parameters = [parameter for parameter in self.network.parameters() if parameter.requires_grad]
        self.first_batches = batches_per_epoch(corpus.epoch_lengths(config), config)
        self.optimizer = Optimizer(self.network, OptimizerOptions.of(config), self.first_batches)
        self.averaging = Averaging(self.network, config.averaging, from_model=start is not None)
        self.word_dropout = WordDropout(WordDropoutOptions.of(config), corpus.word_counts())
        self.training_set = TrainingSet(corpus.train, np.arange(len(corpus.train.features)))
        self.grafter = Grafter(corpus.train, corpus.lexicon.deprels) if config.grafting else None
        self.encoder_seconds = 0.0
        if pretrained := self.network.encoder.embeddings.contextual:
            require_known_words(pretrained.encoder.tokenizer, pretrained.encoder.source, corpus.sentences())
            pretrained.prepare(corpus.sentences())
            self.encoder_seconds = pretrained.seconds_saved([tree.forms for tree in corpus.dev])

    @classmethod
    def of(cls, run: Run, corpus: Corpus, device: torch.device) -> "Trainer":
        assert corpus.id == run.dataset
        return cls(run.config, corpus, run.seed, device, run.objective, run.start, run.last_epoch)

    @flushed_denormals()
    def train_on(
        self,
        batches: list[np.ndarray],
        rng: np.random.Generator,
        on_words: Callable[[int], None],
        deadline: float = math.inf,
    ) -> float:
        """Learn from one epoch's batches, up to the deadline or `last_epoch`. Returns their summed loss."""
        config, done, count = self.config, len(self.history), len(batches)
        words = [int(self.training_set.trees.lengths[batch].sum()) for batch in batches]
        mean_words = sum(words) / count  # one divisor for all, so that every word weighs the same
        total, violations = torch.zeros((), dtype=torch.float64, device=self.device), 0
        pace = (
            self.first_batches / count if config.extra_epochs else 1
        )  # so that the rate does not rise again
        needed_violations = config.applicable().get("min_violations", 0)
        for index, batch in enumerate(batches):
            # Handing the backward pass to a GPU's own thread would cost a seventh of the time
            with precision(config.precision, self.device), torch.autograd.set_multithreading_enabled(False):
                losses = self.losses(batch, rng)
                loss = losses.main.sum()
                ((loss + losses.auxiliary) / mean_words).backward()
            total += loss.detach()
            is_last = index == count - 1 or clock.now() >= deadline
            is_last |= done + (index + 1) / count >= (self.last_epoch or math.inf) - ROUNDING
            is_checked = is_last or total.is_cpu or (count - 1 - index) % BATCHES_BETWEEN_READS == 0
            if is_checked and not math.isfinite(total.item()):
                raise RunError(f"Training diverged in epoch {done + 1}. Try a lower `lr`.")
            violations += int(losses.main.count_nonzero()) if needed_violations else 0
            if violations >= needed_violations or is_last:
                self.optimizer.step(
                    self._rate(pace * (done * count + index), pace * most_epochs(config) * count)
                )
                violations = 0
            if self.averaging.epochs and (is_last or self.averaging.is_due(index + 1, count)):
                self.optimizer.settle()
                self.averaging.update(done + (index + 1) / count)
            on_words(words[index])
            if is_last:
                break
        self.optimizer.settle()
        return total.item()

    def losses(self, sentences: np.ndarray, rng: np.random.Generator) -> Losses:
        trees, epoch = self.training_set.trees, len(self.history) + 1
        batch = Batch(trees, trees.padded_rows(sentences), trees.lengths[sentences], epoch, rng)
        features = self.word_dropout(trees.features[batch.rows], rng)
        if self.model.tagger:
            features[..., TAG] = self.predicted_tags()[self.training_set.sources[batch.rows]]
        self.optimizer.will_read(features)
        tokens = self.network.train().encoder(features, batch.lengths, [trees.forms[i] for i in sentences])
        losses = {head: head.loss(tokens, batch) for head in self.network.each_head()}
        main = [loss.flatten() for head, loss in losses.items() if not head.is_auxiliary]
        auxiliary = [loss.sum() for head, loss in losses.items() if head.is_auxiliary]
        return Losses(torch.cat(main), sum(auxiliary, tokens.new_zeros(())))

    @interruptible()
    def run_epoch(
        self, on_words: Callable[[int], None] = lambda words: None, deadline: float = math.inf
    ) -> list[Sentence]:
        """Train for an epoch, add it to `history`, and return its dev predictions, unless it skips dev.

        At the deadline, which is on `clock`, the epoch ends where it is.
        """
        number, dev, words = len(self.history) + 1, self.corpus.dev, list[int]()
        if self.model.tagger:
            self.predicted_tags()  # before the clock starts

        def count(more: int) -> None:
            words.append(more)
            on_words(more)

        started, cpu_before = clock.now(), time.process_time()
        with seeded([self.seed, number], self.device) as rng, self.averaging.training(number - 1):
            if self.grafter:
                self._graft(self.grafter, rng)
            chosen = self.corpus.epoch_sentences(self.config, number, rng)
            sizes = self.config.batch_words, self.config.batch_sentences
            batches = [
                chosen[own] for own in batch_by_length(self.training_set.trees.lengths[chosen], *sizes, rng)
            ]
            loss = self.train_on(batches, rng, count, deadline)
        trained = clock.now()
        share = len(words) * 10**SHARE_DIGITS // len(batches) / 10**SHARE_DIGITS
        if skipped_dev := share == 1 and self._skips_dev(number):
            predictions, last = [], self.history[-1]
            scores = {name: last.score(name) for name in ("las", "uas", "tag_accuracy", *last.other_scores)}
            parsed = trained
        else:
            predictions = list(self.model.parse(dev))
            parsed, scores = clock.now(), self.model.scores(dev, predictions)
        epoch = Epoch.scored(
            scores,
            epoch=number,
            share=share,
            skipped_dev=skipped_dev,
            loss=loss / sum(words),
            train_seconds=trained - started,
            train_words=sum(words),
            dev_seconds=parsed - trained,
            dev_words=sum(map(len, predictions)),
            encoder_seconds=self.encoder_seconds,
            cpu_seconds=time.process_time() - cpu_before,
            warming_up=(number - 1) * len(batches) < self.config.warmup,
            attention={} if skipped_dev else attention_measures(self.model, dev),
        )
        self.history.append(epoch)
        return predictions

    @property
    def finished(self) -> bool:
        return self.objective.is_finished(self.history, self.config, self.last_epoch)

    @property
    def at_best(self) -> bool:
        """Whether the weights are those of the best epoch so far."""
        return self.objective.best_epoch(self.history) is self.history[-1]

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

    def _skips_dev(self, number: int) -> bool:
        """By sizes and not by timings, so that a run repeats exactly."""
        is_between = ALWAYS_SCORED < number < most_epochs(self.config, self.last_epoch)
        apart = math.ceil(2 * sum(map(len, self.corpus.dev)) / self.corpus.epoch_lengths(self.config).sum())
        return self.config.dev_scoring == "by-size" and is_between and number % min(apart, MOST_APART) > 0

    def _graft(self, grafter: Grafter, rng: np.random.Generator) -> None:
        self.training_set = trees, sources = grafter.draw(self.config.grafting, rng)
        if pretrained := self.network.encoder.embeddings.contextual:
            words = np.cumsum(self.corpus.train.is_word) - 1  # each token's number, with no roots counted
            pretrained.carry_over(trees.forms, words[sources[trees.is_word]])

    def _rate(self, batch: float, batches: float) -> float:
        """The share of the peak learning rate, at this batch among those of all epochs."""
        return SCHEDULES[self.config.schedule](batch, batches) * min(
            1, (batch + 1) / (self.config.warmup + 1)
        )
