"""A parse step by step, with the attention weights behind each action, as plain JSON values."""

from collections.abc import Sequence
from typing import Any

from parser.data.sentences import Sentence
from parser.errors import interruptible
from parser.model import Model
from parser.rollout import plain
from parser.transitions.arc_hybrid import NOTHING, States, split_action
from parser.transitions.steps import STRUCTURE_NAMES

FORMAT = 1
TRANSITION_NAMES = ["SHIFT", "SWAP", "LEFT-ARC", "RIGHT-ARC"]
SAMPLE_SIZE, SAMPLE_LENGTH, MAX_SAMPLE_LENGTH = 3, 12, 60


def sample_sentences(dev: Sequence[Sentence]) -> list[list[str]]:
    """The words of a few sentences that fit a picture. They depend on the data alone."""
    closest = sorted(dev, key=lambda sentence: abs(len(sentence) - SAMPLE_LENGTH))
    return [sentence.forms[:MAX_SAMPLE_LENGTH] for sentence in closest[:SAMPLE_SIZE]]


@interruptible()
def trace(model: Model, sentences: Sequence[Sequence[str]]) -> dict[str, Any]:
    """Tokens count from 0, and the root is the one after the last word."""
    return {"format": FORMAT, "sentences": [_trace_one(model, forms) for forms in sentences]}


def _trace_one(model: Model, forms: Sequence[str]) -> dict[str, Any]:
    score, states = model.start([forms])
    steps, before = [], _structures(states)
    for step in plain.roll_out(score, states):
        transition, label = split_action(step.report[0], len(model.lexicon.deprels))
        window = step.view.window[0].tolist() if "window_stack" in model.config.applicable() else []
        steps.append(
            {
                **before,
                "window": [token for token in window if token <= len(forms)],
                "transition": TRANSITION_NAMES[transition],
                "deprel": None if label == NOTHING else model.lexicon.deprels[label],
                "weights": {
                    layer: [round(weight, 5) for weight in weights[0].tolist()]
                    for layer, weights in step.attention.items()
                },
            }
        )
        before = _structures(states)
    heads, deprels = model.tree(states, 0)
    return {"words": list(forms), "heads": heads, "deprels": deprels, "steps": steps}


def _structures(states: States) -> dict[str, list[int]]:
    """The tokens of each, from its top, its front or its latest."""
    return {
        STRUCTURE_NAMES[structure]: states.items[0, structure, :size][::-1].tolist()
        for structure, size in enumerate(states.sizes[0])
    }
