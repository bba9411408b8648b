"""The folder of `auto`'s result. Going on replaces only what we wrote for that sweep and nobody has changed.

Where the user's file is in the way, the new one gets the next free name, such as `best-2.yaml`.
"""

import shutil
from contextlib import suppress
from pathlib import Path

from orchestration.results.inventory import bytes_in
from orchestration.results.model_card import README, has_unedited_card
from orchestration.results.own_files import OwnFiles
from orchestration.results.trial_ensemble import TrialEnsemble
from orchestration.store.sweep_ledger import Definition, SweepLedger
from parser.errors import InputError
from parser.model.description import DESCRIPTION
from parser.storage import free_name, locked, remove, require_unused, write_atomically
from reports.records import Delivery
from reports.rendering.pages import is_replaceable

RESULT = "result"  # in the sweep's folder, unless another is named
LIST, REPORT, MODEL, FAST = "sweep-id.json", "report.html", "model", "fast"
CONFIGS = {MODEL: "best.yaml", FAST: "fast.yaml"}


def require_ours(out: Path, definition: Definition, sweep: Path) -> OwnFiles:
    """The folder must be unused, or hold an earlier result of this sweep."""
    place, folder = out.resolve(), sweep.resolve()
    if folder.is_relative_to(place) or (place.is_relative_to(folder) and place != folder / RESULT):
        raise InputError(f"--out {out} and the sweep's folder, {sweep}, lie one inside the other.")
    if not (own := OwnFiles(out / LIST, [definition.id])).is_listed:
        require_unused(out, "Choose another --out.")
    if place != folder / RESULT:
        out.mkdir(parents=True, exist_ok=True)  # so that a place which cannot be written is refused now
    return own


def deliver(chosen: TrialEnsemble, out: Path, name: str, sweep: SweepLedger) -> Delivery:
    """Write the MODEL or the FAST one, with its config. The trials may be those of a student's sweep."""
    with locked(out):
        own = require_ours(out, sweep.definition, sweep.folder)
        model, text = _replace_model(chosen, out / name, own), chosen.recipe.as_yaml().encode()
        config = free_name(out / CONFIGS[name], lambda path: not path.exists() or path in own)
        own.add({config: text})
        write_atomically(config, text)
    return Delivery(
        model=str(model),
        config=str(config),
        dev=chosen.dev,
        words_per_second=chosen.words_per_second,
        bytes=bytes_in(model),
        is_student=chosen.ledger is not sweep,
    )


def withdraw_fast(out: Path, sweep: SweepLedger) -> None:
    """An earlier result's, which this one has no use for. One that the user has touched stays."""
    with locked(out):
        own = require_ours(out, sweep.definition, sweep.folder)
        files = [path for path in [*(out / FAST).rglob("*"), out / CONFIGS[FAST]] if path.is_file()]
        if files and all(path in own for path in files):
            shutil.rmtree(out / FAST, ignore_errors=True)
            remove(out / CONFIGS[FAST])


def report_place(out: Path, definition: Definition) -> Path:
    return free_name(out / REPORT, lambda path: is_replaceable(path, [definition.id]))


def _replace_model(chosen: TrialEnsemble, wanted: Path, own: OwnFiles) -> Path:
    """The earlier model stays until the new one is whole. The user's files beside it are not touched."""
    shutil.rmtree(new := wanted.with_name(f".{wanted.name}.partial"), ignore_errors=True)
    chosen.write_model(new)
    names = sorted((p.relative_to(new) for p in new.rglob("*") if p.is_file()), key=Path(DESCRIPTION).__eq__)

    def is_free(path: Path) -> bool:
        return not path.exists() or path in own or (path.name == README and has_unedited_card(path.parent))

    model = free_name(wanted, lambda folder: all(is_free(folder / name) for name in names))
    earlier = [path for path in model.rglob("*") if path in own]
    own.add({model / name: (new / name).read_bytes() for name in names})
    for path in [model / DESCRIPTION, *earlier]:  # until the last move, no reader takes it for a model
        remove(path)
    for name in names:
        (model / name).parent.mkdir(parents=True, exist_ok=True)
        (new / name).replace(model / name)
    for folder in sorted(model.glob("members/**"), reverse=True):
        with suppress(OSError):
            folder.rmdir()  # if it is empty
    shutil.rmtree(new)
    return model
