"""A parse step by step, with the attention weights behind each action, as plain JSON values."""

from collections.abc import Sequence
from typing import Any

import torch

from parser.data.sentences import Sentence
from parser.errors import interruptible
from parser.model import Model, Words
from parser.rollout import plain
from parser.transitions.states import NOTHING, States, repeated, split_action, unfinished
from parser.transitions.steps import follow_model
from parser.transitions.systems import apply, arc_dependent
from parser.transitions.windows import STRUCTURE_NAMES

FORMAT = 1
TRANSITION_NAMES = ["SHIFT", "SWAP", "LEFT-ARC", "RIGHT-ARC"]
SAMPLE_SIZE, SAMPLE_LENGTH, MAX_SAMPLE_LENGTH = 3, 12, 60


def sample_trace(model: Model, dev: Sequence[Sentence]) -> dict[str, Any]:
    """Of a few sentences that fit a picture. Which they are depends on the data alone."""
    closest = sorted(dev, key=lambda sentence: abs(len(sentence) - SAMPLE_LENGTH))[:SAMPLE_SIZE]
    return trace(model, *beginnings(model, closest, MAX_SAMPLE_LENGTH))


def beginnings(model: Model, sentences: Sequence[Sentence], words: int) -> tuple[Words, Words | None]:
    """What the model reads of each sentence's first words."""
    tags = model.given_tags(sentences)
    return [sentence.forms[:words] for sentence in sentences], tags and [own[:words] for own in tags]


@interruptible()
def trace(model: Model, sentences: Words, tags: Words | None = None) -> dict[str, Any]:
    """Tokens count from 0, and the root is the one after the last word. Of a beam, it shows the winner."""
    traced = [_trace_one(model, forms, tags and [tags[index]]) for index, forms in enumerate(sentences)]
    return {"format": FORMAT, "sentences": traced}


@torch.no_grad()
def _trace_one(model: Model, forms: Sequence[str], tags: Words | None) -> dict[str, Any]:
    score, states = model.start([forms], tags)
    steps: list[dict[str, Any]] = []
    windowed = "window_stack" in model.config.applicable()
    winner = plain.beam_search(score, repeated(states, 1), model.beam) if model.beam > 1 else None
    while len(active := unfinished(states)):
        view = plain.view_of(score, states, active)
        scores, attention = score(view)
        [greedy] = follow_model(repeated(states, 1), active, scores.cpu().numpy())
        transition, label = split_action(winner[len(steps)] if winner else greedy, len(model.lexicon.deprels))
        steps.append(
            {
                **_structures(states),
                "window": [token for token in view.window[0].tolist() if windowed and token <= len(forms)],
                "transition": TRANSITION_NAMES[transition],
                "deprel": None if label == NOTHING else model.lexicon.deprels[label],
                "dependent": None if label == NOTHING else arc_dependent(states, 0, transition),
                "weights": {
                    layer: [round(weight, 5) for weight in weights[0].tolist()]
                    for layer, weights in attention.items()
                },
            }
        )
        apply(states, 0, transition, label)
    tree = model.tree(states, 0)
    return {"words": list(forms), "heads": tree.heads, "deprels": tree.deprels, "steps": steps}


def _structures(states: States) -> dict[str, list[int]]:
    """The tokens of each, from its top, its front or its latest."""
    return {
        STRUCTURE_NAMES[structure]: states.items[0, structure, :size][::-1].tolist()
        for structure, size in enumerate(states.sizes[0])
    }
