"""Writing a sweep's report, and logging it to MLflow. It takes no lock, so it works while the sweep runs."""

import logging
import os
import tempfile
from pathlib import Path
from urllib.parse import quote

from orchestration.ledger import Ledger
from orchestration.mlflow_store import Run, impatient
from orchestration.report_input import sweep_table
from orchestration.tracking import catch_up_if_idle, experiment_of
from parser.errors import InputError
from parser.storage import write_atomically
from reports.report import GENERATOR, Report
from reports.steps import PAGE, is_page

REPORT = "report"  # the name and key of the MLflow run that holds it
CATCH_UP_SECONDS = 10  # a large sweep that has just been moved would take minutes

log = logging.getLogger("arcsweep")


def write_report(ledger: Ledger, out: Path, tables: Path | None) -> None:
    if out.exists() and not is_page(out, GENERATOR):
        raise InputError(f"{out} already exists, and is not a report of arcsweep's. Choose another --out.")
    trials = ledger.read_trials()
    report = Report(sweep_table(ledger, trials))
    files = {f"{table.name}.{end}": text for table in report.tables for end, text in table.formats().items()}
    if tables and tables.exists() and not all(_is_table(path) for path in tables.iterdir()):
        raise InputError(f"{tables} holds files that are not a report's tables. Choose another --tables.")
    pages = {t.number: page for t in trials if (page := ledger.artifacts(t) / PAGE).exists()}
    here = out.resolve().parent
    links = {
        number: quote(os.fsencode(os.path.relpath(page.resolve(), here))) for number, page in pages.items()
    }
    write_atomically(out, report.page(links))
    if tables:
        for name, text in files.items():
            write_atomically(tables / name, text)
    catch_up_if_idle(ledger.folder, CATCH_UP_SECONDS)
    try:
        # MLflow shows a page in a frame that follows no link
        artifacts = {
            "report.html": report.page(dict.fromkeys(pages)),
            **{f"tables/{n}": t for n, t in files.items()},
        }
        _log(Ledger(ledger.folder), artifacts)  # read again, since a copy has just become a sweep of its own
    except Exception as error:
        log.warning("The report could not be logged to MLflow: %.300s", error)


def _is_table(path: Path) -> bool:
    kinds = (
        "leaderboard",
        "confirmation",
        "differences",
        "settings",
        "grid",
        "one-factor",
        "errors-",
        "failures",
    )
    return path.name.startswith(".") or (
        path.name.startswith(kinds) and path.suffix in (".md", ".tex", ".csv")
    )


def _log(ledger: Ledger, artifacts: dict[str, str]) -> None:
    experiment = experiment_of(ledger)
    with tempfile.TemporaryDirectory() as scratch, impatient():
        for name, text in artifacts.items():
            write_atomically(Path(scratch, "all", name), text)
        run_id = experiment.show(
            Run(REPORT, REPORT, "complete", params={}, tags={"role": REPORT}, history=[])
        )
        experiment.add_artifacts(run_id, Path(scratch, "all"))
