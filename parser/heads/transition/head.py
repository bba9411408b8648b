"""The transition-based parser. A batch is rolled out without gradients, and then its states are scored."""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.utils.checkpoint import checkpoint

from parser.config.options import Options
from parser.data.batching import Batch
from parser.data.conllu.sentences import Annotation
from parser.decoding.votes import Labels, Votes, one_hot
from parser.devices import on_device
from parser.heads.head import Decoder, Encoded
from parser.heads.transition.attention_measures import attention_measures
from parser.heads.transition.classifier.classifier import Classifier, Scorer
from parser.heads.transition.losses import LOSSES
from parser.heads.transition.path_probabilities import path_probabilities
from parser.heads.transition.rollout import roll_out, search
from parser.heads.transition.rollout.plain import Step
from parser.heads.transition.rollout.static import follow_gold
from parser.heads.transition.systems.dynamic_oracle import Gold
from parser.heads.transition.systems.states import SYSTEMS, States, initial_states
from parser.heads.transition.systems.steps import Exploration
from parser.heads.transition.tracing import traced_steps
from parser.heads.transition.views import View

SWAPS_PER_WORD = 10  # in parsing
# The most pairs of a state and a token that attention scores at once. Past that, a batch is scored in
# chunks whose activations are recomputed during the backward pass.
CHUNK_PAIRS = 250_000


class TransitionOptions(Options, frozen=True):
    system: str
    swap: bool
    loss: str
    margin: float
    exploration: bool
    exploration_start: int
    exploration_probability: float


class TransitionHead(Decoder):
    def __init__(self, options: TransitionOptions, classifier: Classifier, deprels: list[str]) -> None:
        super().__init__()
        self.options, self.classifier, self.deprels = options, classifier, deprels
        self.attends = classifier.state.attends

    def loss(self, tokens: Tensor, batch: Batch) -> Tensor:
        """[states], for every state that the batch passes through."""
        score, states = self.classifier.bind(tokens), self._initial_states(batch.lengths, swaps_per_word=None)
        gold = Gold.of(batch.trees, batch.rows, self.options.swap)
        if self.options.system == "arc-standard" or self.classifier.actions.error_class:
            view, verdicts, _ = follow_gold(self.classifier, states, gold, batch.rng)
        else:
            exploration = Exploration(gold, self._needed_lead(batch))
            view, verdicts, _ = Step.join(list(roll_out(score, states, exploration)))
        scores = _score_all(score, view, steps_at_once=max(1, CHUNK_PAIRS // batch.rows.size))
        return LOSSES[self.options.loss](scores, on_device(verdicts, tokens.device), self.options.margin)

    def predict(self, encoded: Encoded) -> list[Annotation]:
        score, states = self.start(encoded)
        search(score, states, encoded.beam)
        return [self.tree(states, row) for row in range(len(encoded.lengths))]

    def votes(self, encoded: Encoded, with_path: bool = False) -> Votes:
        """Each word's whole vote goes to its arc in the tree."""
        score, states = self.start(encoded)
        search(score, states, encoded.beam)
        path = None
        if with_path:
            path = path_probabilities(score, self._initial_states(encoded.lengths, None), states)
        heads, labels = np.maximum(states.heads, 0).astype(np.int64), np.maximum(states.labels, 0)
        arcs, relations = one_hot(heads, heads.shape[1]), one_hot(labels, len(self.deprels))
        scheme = Labels(self.deprels, self.classifier.actions.root_labels)
        return Votes(scheme, encoded.lengths, heads, arcs, relations, path)

    def attention_measures(self, encoded: Encoded) -> dict[str, float]:
        return attention_measures(*self.start(encoded)) if self.attends else {}

    def explain(self, encoded: Encoded) -> tuple[Annotation, list[dict[str, Any]]]:
        score, states = self.start(encoded)
        steps = traced_steps(score, states, encoded.beam, self.deprels)
        return self.tree(states, 0), steps

    @torch.no_grad()
    def start(self, encoded: Encoded) -> tuple[Scorer, States]:
        """A batch that is ready to be rolled out."""
        return self.classifier.bind(encoded.tokens), self._initial_states(encoded.lengths, SWAPS_PER_WORD)

    def tree(self, states: States, row: int) -> Annotation:
        root = int(states.lengths[row])
        return {
            "HEAD": [0 if head == root else head + 1 for head in states.heads[row, :root].tolist()],
            "DEPREL": [self.deprels[label] for label in states.labels[row, :root].tolist()],
        }

    def _initial_states(self, lengths: np.ndarray, swaps_per_word: int | None) -> States:
        swaps = swaps_per_word if self.options.swap else 0
        return initial_states(lengths, self.classifier.actions, swaps, SYSTEMS[self.options.system])

    def _needed_lead(self, batch: Batch) -> np.ndarray:
        """By how much the best correct action must lead in order to be followed."""
        options, shape = self.options, (len(batch.rows), 2 * batch.rows.shape[1])
        if not options.exploration or batch.epoch < options.exploration_start:
            return np.full(shape, -np.inf)
        return options.margin * (batch.rng.random(shape) < options.exploration_probability)


def _score_all(score: Scorer, view: View, steps_at_once: int) -> Tensor:
    if view.positions is None or len(view.step_sizes) <= steps_at_once:
        return score(view)[0]
    return torch.cat([checkpoint(score, part, use_reentrant=False)[0] for part in view.split(steps_at_once)])
