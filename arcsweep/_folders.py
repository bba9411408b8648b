"""The API for stored work: say what a folder holds, and free what it no longer needs."""

from typing import Any

from arcsweep import _arguments
from arcsweep._arguments import Location
from orchestration.results import cleaning, inventory
from orchestration.results.status import sweep_status
from orchestration.store.sweep_ledger import SweepLedger


def status(sweep: Location) -> dict[str, Any]:
    """What `arcsweep status --json` prints. `sweep` may also be a workspace, a model or a `final` folder."""
    folder = _arguments.path(sweep)
    match inventory.kind_of(folder):
        case "sweep":
            return sweep_status(SweepLedger(folder)).model_dump(mode="json")
        case "final":
            return inventory.final_status(folder).model_dump(mode="json")
        case "model":
            return inventory.model_status(folder).model_dump(mode="json")
    return inventory.workspace_status(folder).model_dump(mode="json")


def clean(path: Location, *, yes: bool = False) -> dict[str, Any]:
    """List the files that finished work no longer needs, and with `yes` delete them."""
    return cleaning.clean(_arguments.path(path), yes).model_dump(mode="json")
