"""The folder of `auto`'s result. Going on replaces only what we wrote for that sweep and nobody has changed.

Where the user's file is in the way, the new one gets the next free name, such as `best-2.yaml`.
"""

import shutil
from contextlib import suppress
from pathlib import Path

from orchestration.results.model_card import README, has_unedited_card
from orchestration.results.own_files import OwnFiles
from orchestration.results.trial_ensemble import TrialEnsemble
from orchestration.store.sweep_ledger import Definition
from parser.errors import InputError
from parser.model.description import DESCRIPTION, ModelFolder
from parser.storage import free_name, locked, remove, require_unused, write_atomically
from reports.rendering.pages import is_replaceable

RESULT = "result"  # in the sweep's folder, unless another is named
LIST, MODEL, CONFIG, REPORT = "sweep-id.json", "model", "best.yaml", "report.html"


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


def write_result(chosen: TrialEnsemble, out: Path) -> tuple[Path, Path, Path]:
    """Returns where the model and the config are, and where the report is to go."""
    definition = chosen.ledger.definition
    with locked(out):
        own = require_ours(out, definition, chosen.ledger.folder)
        model, text = _replace_model(chosen, out, own), chosen.recipe.as_yaml().encode()
        config = free_name(out / CONFIG, lambda path: not path.exists() or path in own)
        own.add({config: text})
        write_atomically(config, text)
    return model, config, free_name(out / REPORT, lambda path: is_replaceable(path, [definition.id]))


def _replace_model(chosen: TrialEnsemble, out: Path, own: OwnFiles) -> Path:
    """The earlier model stays until the new one is whole. The user's files beside it are not touched."""
    shutil.rmtree(new := out / f".{MODEL}.partial", ignore_errors=True)
    chosen.write_model(new)
    names = sorted((p.relative_to(new) for p in new.rglob("*") if p.is_file()), key=Path(DESCRIPTION).__eq__)

    def is_free(path: Path) -> bool:
        with suppress(InputError):
            if path.name == README and has_unedited_card(path.parent, ModelFolder.read(path.parent).configs):
                return True
        return not path.exists() or path in own

    model = free_name(out / MODEL, lambda folder: all(is_free(folder / name) for name in names))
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
