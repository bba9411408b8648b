"""Writing reports, and logging a sweep's to MLflow. It takes no lock, so it works while the sweep runs."""

import logging
import os
import time
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import quote

from orchestration.drivers.catching_up import catch_up_if_idle
from orchestration.results.finals_input import columns_of, finished_final
from orchestration.results.own_files import replace_tables
from orchestration.results.report_input import sweep_table
from orchestration.results.trial_rows import curve_rows, trial_rows
from orchestration.scratch import scratch_folder
from orchestration.store.sweep_ledger import SweepLedger
from orchestration.tracking.experiment import RunView, impatient
from orchestration.tracking.sweep_view import experiment_of
from parser.storage import write_atomically
from reports.attention.steps import PAGE
from reports.finals.report import FinalsReport
from reports.rendering.files import files_of
from reports.rendering.pages import place_for, sealed_page
from reports.rendering.tables import rows_csv
from reports.sweep.report import Report

REPORT = "report"  # the name and key of the MLflow run that holds it
CATCH_UP_SECONDS = 10  # a large sweep that has just been moved would take minutes

log = logging.getLogger("arcsweep")


def write_report(ledger: SweepLedger, out: Path | None, tables: Path | None) -> Path:
    subjects = [ledger.definition.id]
    out = place_for(out, "report.html", subjects, "this sweep's report")
    trials = ledger.read_trials()
    report, folder = Report(sweep_table(ledger, trials)), str(ledger.folder.resolve())
    files = files_of(report.tables, report.sweep.method) | {
        "trials.csv": rows_csv(trial_rows(ledger.definition, trials)),
        "curves.csv": rows_csv(curve_rows(ledger.definition, trials)),
    }
    pages = {t.number: page for t in trials if (page := ledger.artifacts(t) / PAGE).exists()}
    here = out.resolve().parent
    links = {
        number: quote(os.fsencode(os.path.relpath(page.resolve(), here))) for number, page in pages.items()
    }
    if tables:  # first, since the page may be going into the same folder
        replace_tables(tables, subjects, files)
    write_atomically(out, sealed_page(report.page(links, folder), subjects))
    catch_up_if_idle(ledger, CATCH_UP_SECONDS)
    try:
        shown = report.page(links, folder, in_mlflow=True)
        _log(ledger, {"report.html": shown, **{f"tables/{name}": text for name, text in files.items()}})
    except Exception as error:
        log.warning("The report could not be logged to MLflow: %.300s", error)
    return out


def write_finals_report(folders: Sequence[Path], out: Path | None, tables: Path | None) -> Path:
    """It may replace a report of some of the same runs."""
    ledgers = [finished_final(folder) for folder in {own.resolve(): own for own in folders}.values()]
    subjects = [ledger.record.id for ledger in ledgers]
    out = place_for(out, "report.html", subjects, "a report of these runs")
    report = FinalsReport(columns_of(ledgers))
    if tables:
        replace_tables(tables, subjects, files_of(report.tables, report.method))
    write_atomically(out, sealed_page(report.page(), subjects))
    return out


def _log(ledger: SweepLedger, artifacts: dict[str, str]) -> None:
    experiment = experiment_of(ledger)
    if experiment.forget_if_deleted(REPORT):
        log.info("The MLflow run `%s` had been deleted, so the report goes to a new one.", REPORT)
    with scratch_folder() as scratch, impatient():
        for name, text in artifacts.items():
            write_atomically(scratch / name, text)
        run = RunView(
            REPORT, REPORT, "complete", params={}, tags={"role": REPORT}, metrics=[], started=time.time()
        )
        experiment.add_artifacts(experiment.show(run), scratch)
