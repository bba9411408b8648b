"""How an experiment's table of runs first looks. MLflow's own shows no metric and no parameter."""

import json
from typing import NamedTuple

SHARE_KEY = "arcsweep"
TAG = f"mlflow.sharedViewState.{SHARE_KEY}"  # as MLflow's Share button stores a view
RUNS_PAGE = f"#/experiments/{{}}/runs?workflowType=machine_learning&viewStateShareKey={SHARE_KEY}"


class View(NamedTuple):
    score: str  # the metric to sort by, from the highest
    metrics: list[str]
    tags: list[str]
    params: list[str]
    filter: str = ""

    def as_json(self) -> str:
        kinds = {"metrics": [self.score, *self.metrics], "tags": self.tags, "params": self.params}
        columns = [f"{kind}.`{name}`" for kind, names in kinds.items() for name in names]
        order = {"orderByKey": columns[0], "orderByAsc": False}
        return json.dumps({"searchFilter": self.filter, **order, "selectedColumns": columns})
