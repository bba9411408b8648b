"""The words that W&B, Optuna and Ray Tune use in their spaces, and what to write here instead."""

from collections.abc import Mapping
from typing import Any

from parser.errors import InputError


def _advice(by_words: dict[str, str]) -> dict[str, str]:
    return {word: advice for words, advice in by_words.items() for word in words.split()}


IN_A_SPACE = _advice(
    {
        "method sampler search_alg algorithm": "Write `strategy`: local, tpe, random, grid or another",
        "n_trials num_samples run_cap count max_evals": "Write `trials`",
        "params param_space search_space config": "Write `parameters`",
        "pruner scheduler early_terminate": "Leave it out: the scheduler pauses poor trials",
        "n_startup_trials": "Write `random_trials`",
        "metric direction mode goal": "Leave it out: a sweep looks for the best dev LAS",
        "program command project entity": "Leave it out",
        "name study_name": "Name the sweep with --name",
        "timeout time_budget_s": "Limit the time with --time-budget",
    }
)
IN_A_PARAMETER = _advice(
    {
        "min max lower upper bounds uniform randint": "Write `low` and `high`",
        "values categories choice grid_search": "Write `choices`, or a plain list",
        "value": "To fix a value, put it under `set`",
        "distribution type loguniform": "Give `choices`, or `low` and `high` and perhaps `log: true`",
        "q": "Write `step`",
    }
)
STRATEGIES = _advice({"bayes bayesian hyperopt optuna TPESampler": "Write `tpe`"})


def refuse_foreign_words(words: Any, known: Mapping[str, str], source: str) -> None:
    for word in words:
        if word in known:
            raise InputError(f"{source}: `{word}` is another tool's word. {known[word]}.")
