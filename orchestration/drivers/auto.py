"""`auto`: a sweep in stages. It prepares a tokeniser, searches, joins the best, and distils them."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from orchestration.drivers.distilling import Distillation, OutOfTimeError
from orchestration.drivers.driver import OnChange
from orchestration.drivers.launch import launch, opened
from orchestration.drivers.reporting import write_report
from orchestration.drivers.students import Limits
from orchestration.execution.executor import Executor
from orchestration.execution.resources import Resources
from orchestration.results.auto_folder import FAST, MODEL, deliver, report_place, withdraw_fast
from orchestration.results.auto_result import AutoResult
from orchestration.results.trial_ensemble import TrialEnsemble
from orchestration.store.creation import Draft
from orchestration.store.sweep_data import load_datasets, load_text
from orchestration.store.sweep_ledger import ENSEMBLE, Stage, SweepLedger
from parser.clock import clock
from parser.errors import InputError
from parser.evaluation.objective import Objective
from parser.machine import usable_cores
from parser.model.description import ModelFolder
from parser.records import write_record
from parser.text.training import TOKENIZER, tokenizer_meanwhile, training_seconds
from reports.records import Delivery, Ensembling

JOIN_SHARE = 0.02  # of the time, which is kept for joining
TOKENIZER_SHARE = 0.2  # of all cores' time, that a tokeniser may take unasked
DISTIL_SHARE, LEAST_DISTIL_SECONDS = 0.3, 150
WORTH_AN_ENCODER = 0.3  # points over the best parser without one, which is many times faster

log = logging.getLogger("arcsweep")


def run_auto(
    sweep: Draft | SweepLedger,
    executor: Executor,
    resources: Resources,
    out: Path,
    tokenizer: bool | None,
    deadline: float,
    on_change: OnChange,
) -> AutoResult:
    definition, kept = sweep.definition, DISTIL_SHARE * (deadline - clock.now())
    distils = (
        "text" in definition.data.checksums
        and definition.base.tags != "gold"
        and kept >= LEAST_DISTIL_SECONDS
    )
    with opened(sweep, executor, deadline) as ledger, executor.session() if distils else nullcontext():
        auto = Auto(ledger, executor, resources, out, on_change)
        with auto.prepared(tokenizer, deadline):
            auto.search(deadline - kept * distils)
        chosen, plain = auto.choose()
        if distils and not (chosen.encoders or chosen.members[1:]):  # it is as fast as a student
            auto.search(deadline)
            (chosen, plain), distils = auto.choose(), False
        result = auto.join(chosen, plain)
        if distils:
            result = auto.distil(chosen, result, deadline)
    write_report(ledger, Path(result.report), None)
    return result


@dataclass(frozen=True)
class Auto:
    ledger: SweepLedger
    executor: Executor
    resources: Resources
    out: Path
    on_change: OnChange

    @contextmanager
    def prepared(self, tokenizer: bool | None, deadline: float) -> Iterator[None]:
        """The tokeniser is trained while the block runs. With None, only if that takes little time."""
        ledger, trees = self.ledger, None
        with ledger.driving():
            if not ledger.definition.fills_time:  # `resume --trials` has given it a total
                ledger.redefine(fills_time=True)
            has_one, stage = (ledger.folder / TOKENIZER).exists(), ledger.stages["prepare"]
            tokenizer = stage.inputs.get("asked") if tokenizer is None else tokenizer
            if not has_one and (tokenizer or (tokenizer is None and ledger.definition.base.tags != "gold")):
                [dataset] = load_datasets(ledger)
                if tokenizer or training_seconds(dataset.train) < TOKENIZER_SHARE * usable_cores() * (
                    deadline - clock.now()
                ):
                    trees = dataset.train, dataset.dev
            if trees or stage.result is None:
                inputs = {"checksums": ledger.definition.data.checksums, "asked": tokenizer}
                ledger.store_stage(
                    Stage(name="prepare", inputs=inputs, result={"tokenizer": has_one or bool(trees)})
                )
        with tokenizer_meanwhile(ledger.folder, *trees) if trees else nullcontext():
            yield

    def search(self, deadline: float) -> None:
        launch(
            self.ledger, self.executor, self.on_change, None, deadline - JOIN_SHARE * (deadline - clock.now())
        )

    def choose(self) -> tuple[TrialEnsemble, TrialEnsemble | None]:
        """The result and, if that reads an encoder, the best parser that does not."""
        with self.ledger.driving():
            chosen, plain = TrialEnsemble.choose(self.ledger, with_unfinished=True), None
            if chosen.encoders:
                with suppress(InputError):  # every trial has an encoder
                    plain = TrialEnsemble.choose(self.ledger, with_unfinished=True, encoders=False)
        if plain and chosen.found.score - plain.found.score <= WORTH_AN_ENCODER:
            return plain, None
        return chosen, plain

    def join(self, chosen: TrialEnsemble, plain: TrialEnsemble | None) -> AutoResult:
        result = self._deliver(chosen, plain, self._earlier_student())
        inputs = {"epochs_by_trial": [len(trial.epochs) for trial in self.ledger.read_trials()]}
        self._store(Stage(name="join", inputs=inputs, result=result.model_dump(mode="json")))
        return result

    def distil(self, chosen: TrialEnsemble, joined: AutoResult, deadline: float) -> AutoResult:
        ledger, definition = self.ledger, self.ledger.definition
        stage = Stage(
            name="distil", inputs={"seconds": round(deadline - clock.now()), "teacher": joined.members}
        )
        self._store(stage)
        try:
            student = Distillation(
                ModelFolder.read(Path(joined.model)),
                replace(load_datasets(ledger)[0], text=load_text(ledger)),
                ledger.folder.parent,
                definition.name,
                self.resources,
                Limits(definition.objective.min_speed),
                objective=Objective(metric=definition.objective.metric),
                seed=definition.seed,
            ).run(deadline, self.on_change)
        except OutOfTimeError:
            log.warning("The time ended before a student was trained.")
            return joined
        single = 0 if chosen.encoders else chosen.best.score or 0  # which is about as fast as a student
        rival = joined.fast.dev[definition.objective.metric] if joined.fast else single
        result = self._deliver(chosen, None, student) if student.found.score > rival else joined
        self._store(
            stage.model_copy(update={"result": {"sweep": student.ledger.folder.name, "dev": student.dev}})
        )
        return result

    def _earlier_student(self) -> TrialEnsemble | None:
        if (earlier := self.ledger.read(Ensembling, ENSEMBLE)) and earlier.student:
            with suppress(InputError):  # its sweep has been deleted
                return TrialEnsemble.choose(SweepLedger(self.ledger.workspace / earlier.student), True)
        return None

    def _deliver(
        self, chosen: TrialEnsemble, plain: TrialEnsemble | None, student: TrialEnsemble | None
    ) -> AutoResult:
        """The best of them is the result. The better of `plain` and `student` is the fast one."""
        ledger = self.ledger
        fast = max(filter(None, [plain, student]), key=lambda own: own.found.score, default=None)
        best = student if student and student.found.score > chosen.found.score else chosen
        with ledger.driving():
            model = deliver(best, self.out, MODEL, ledger)
            if fast is None or not (best is student or chosen.encoders or chosen.members[1:]):
                withdraw_fast(self.out, ledger)
                second = None
            else:
                second = deliver(fast, self.out, FAST, ledger)
            found = chosen.found.model_copy()
            found.delivered, found.fast = self._as_stored(model), second and self._as_stored(second)
            found.student = student.ledger.folder.name if student else None
            found.epochs = sum(len(trial.epochs) for trial in ledger.read_trials())
            write_record(ledger.folder / ENSEMBLE, found)
        return AutoResult.of(chosen, model, second, report_place(self.out, ledger.definition))

    def _as_stored(self, model: Delivery) -> Delivery:
        paths = {key: os.path.relpath(getattr(model, key), self.ledger.folder) for key in ("model", "config")}
        return model.model_copy(update=paths)

    def _store(self, stage: Stage) -> None:
        with self.ledger.driving():
            self.ledger.store_stage(stage)
