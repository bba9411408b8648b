"""Ray Tune as the executor. Its trials are disposable attempts, and `Tuner.restore` is never needed."""

import tempfile
from typing import Any

import ray
from ray import tune
from ray.tune.experiment import Trial as Attempt
from ray.tune.schedulers import FIFOScheduler
from ray.tune.search import Searcher

from orchestration.driver import Driver
from orchestration.ledger import Trial
from orchestration.plugins import pack_plugins
from orchestration.ray_session import Resources
from orchestration.trainable import ASSIGNMENT, DELIVERY, Assignment, ParserTrainable
from parser.data.corpus import Corpus


class Attempts:
    """Which of the ledger's trials each of Tune's is working on."""

    def __init__(self, driver: Driver, corpus: Corpus, resources: Resources) -> None:
        self.driver, self.resources = driver, resources
        self.corpus = ray.put(corpus)
        self.plugins = pack_plugins()
        self.trials: dict[str, Trial] = {}

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return object, ()  # Tune pickles its searcher into snapshots, which nothing reads

    def assign(self, attempt: str, trial: Trial) -> Assignment:
        self.trials[attempt] = trial
        checkpoint = self.driver.ledger.checkpoint(trial)
        return Assignment(
            config=trial.config,
            seed=trial.seed,
            threads=self.resources.threads_per_trial,
            on_gpu=self.resources.gpus() > 0,
            corpus=self.corpus,
            plugins=self.plugins,
            checkpoint=ray.put(checkpoint.read_bytes()) if checkpoint.exists() else None,
            recorded_epochs=len(trial.history),
        )


class LedgerSearcher(Searcher):
    """Draws a trial only when it can start, so that the sampler knows as much as it can."""

    def __init__(self, attempts: Attempts) -> None:
        super().__init__()
        self.attempts = attempts

    def suggest(self, trial_id: str) -> Any:
        attempts = self.attempts
        if not attempts.driver.has_work:
            return None if attempts.trials else Searcher.FINISHED  # a running trial may yet lose its worker
        if len(attempts.trials) >= attempts.resources.slots():
            return None
        trial = attempts.driver.next_trial()
        return None if trial is None else {ASSIGNMENT: attempts.assign(trial_id, trial)}

    def on_trial_complete(self, trial_id: str, result: dict | None = None, error: bool = False) -> None:
        pass


class LedgerScheduler(FIFOScheduler):
    """Hands each epoch to the driver, and stops the trials that the driver ends."""

    def __init__(self, attempts: Attempts) -> None:
        super().__init__()
        self.attempts = attempts

    def on_trial_result(self, tune_controller: Any, trial: Attempt, result: dict[str, Any]) -> str:
        ours = self.attempts.trials[trial.trial_id]
        self.attempts.driver.receive(ours, result[DELIVERY])
        if ours.state == "running":
            return self.CONTINUE
        del self.attempts.trials[trial.trial_id]
        return self.STOP


class LedgerCallback(tune.Callback):
    def __init__(self, attempts: Attempts) -> None:
        self.attempts = attempts

    def on_trial_result(
        self, iteration: int, trials: list[Attempt], trial: Attempt, result: dict, **info: Any
    ) -> None:
        del result[DELIVERY]  # or Tune would keep every trial's last checkpoint in memory

    def on_trial_error(self, iteration: int, trials: list[Attempt], trial: Attempt, **info: Any) -> None:
        if ours := self.attempts.trials.pop(trial.trial_id, None):
            self.attempts.driver.lose_worker(ours, str(trial.get_error()))


def run_trials(driver: Driver, corpus: Corpus, resources: Resources) -> None:
    """Work until the ledger holds all the trials asked for. Ray must be running."""
    attempts = Attempts(driver, corpus, resources)
    needs = {"cpu": resources.threads_per_trial, "gpu": resources.gpus()}
    with tempfile.TemporaryDirectory(prefix="arcsweep-tune-") as scratch:
        tune.Tuner(
            tune.with_resources(ParserTrainable, needs),
            tune_config=tune.TuneConfig(
                search_alg=LedgerSearcher(attempts),
                scheduler=LedgerScheduler(attempts),
                num_samples=-1,
                reuse_actors=True,
                trial_dirname_creator=lambda attempt: attempt.trial_id,
            ),
            run_config=tune.RunConfig(
                storage_path=scratch,
                verbose=0,
                callbacks=[LedgerCallback(attempts)],
                checkpoint_config=tune.CheckpointConfig(checkpoint_at_end=False),
            ),
        ).fit()
