"""The rollout of a static oracle, which asks the classifier nothing."""

import numpy as np

from parser.heads.transition.classifier.classifier import Classifier
from parser.heads.transition.rollout.plain import Step
from parser.heads.transition.systems.gold_path import walk
from parser.heads.transition.systems.oracle import Gold
from parser.heads.transition.systems.states import States, repeated
from parser.heads.transition.views import View


def follow_gold(classifier: Classifier, states: States, gold: Gold, rng: np.random.Generator) -> Step:
    """One step that holds every state, with error states if the classifier has their class."""
    encoder, draws = classifier.state, rng.random((states.batch_size, 2 * states.heads.shape[1], 2))
    *seen, verdicts = walk(states, repeated(states, 1), gold, encoder.window, encoder.reads_positions, draws)
    view = View.of_steps(seen, states.batch_size, encoder.reads_positions, classifier.device)
    return Step(view, np.concatenate(verdicts), {})
