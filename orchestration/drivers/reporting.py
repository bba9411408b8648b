"""Writing reports, and logging a sweep's to MLflow. It takes no lock, so it works while the sweep runs."""

import html
import logging
import os
import re
import time
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import quote

from orchestration.drivers.catching_up import catch_up_if_idle
from orchestration.results.finals_input import columns_of
from orchestration.results.report_input import sweep_table
from orchestration.results.table_folder import earlier_tables, replace_tables
from orchestration.results.trial_rows import curve_rows, trial_rows
from orchestration.scratch import scratch_folder
from orchestration.store.sweep_ledger import SweepLedger
from orchestration.tracking.experiment import RunView, impatient
from orchestration.tracking.sweep_view import experiment_of
from parser.errors import InputError
from parser.storage import write_atomically
from reports.attention.steps import PAGE
from reports.finals.report import FinalsReport
from reports.rendering.files import files_of
from reports.rendering.pages import REPORT_GENERATOR, is_page
from reports.rendering.tables import rows_csv
from reports.sweep.report import Report

REPORT = "report"  # the name and key of the MLflow run that holds it
CATCH_UP_SECONDS = 10  # a large sweep that has just been moved would take minutes

log = logging.getLogger("arcsweep")


def write_report(ledger: SweepLedger, out: Path, tables: Path | None) -> None:
    _require_replaceable(out, tables)
    trials = ledger.read_runs()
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
        replace_tables(tables, files)
    _warn_if_anothers(out, report.sweep.name, report.sweep.identity)
    write_atomically(out, report.page(links, folder))
    catch_up_if_idle(ledger, CATCH_UP_SECONDS)
    try:
        shown = report.page(links, folder, in_mlflow=True)
        _log(ledger, {"report.html": shown, **{f"tables/{name}": text for name, text in files.items()}})
    except Exception as error:
        log.warning("The report could not be logged to MLflow: %.300s", error)


def write_finals_report(folders: Sequence[Path], out: Path, tables: Path | None) -> None:
    _require_replaceable(out, tables)
    report = FinalsReport(columns_of(folders))
    if tables:
        replace_tables(tables, files_of(report.tables, report.method))
    _warn_if_anothers(out, None, "")
    write_atomically(out, report.page())


def _require_replaceable(out: Path, tables: Path | None) -> None:
    if out.exists() and not is_page(out, REPORT_GENERATOR):
        raise InputError(f"{out} already exists, and is not a report of arcsweep's. Choose another --out.")
    if tables:
        earlier_tables(tables)


def _warn_if_anothers(page: Path, sweep: str | None, sweep_id: str) -> None:
    """A page of an earlier release has the sweep's name, and not its id."""
    text = page.read_text(encoding="utf-8", errors="replace") if page.exists() else ""
    if title := re.search(r"<title>(.*): arcsweep report</title>", text):
        name, identity = html.unescape(title[1]), re.search(r'<meta name="sweep" content="(\w*)">', text)
        if name != sweep or (identity and identity[1] != sweep_id):
            log.warning("%s was the report of another sweep, %s, and is replaced.", page, name)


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
