"""The API for `distill`: an accurate parser and plain text in, a small parser that is nearly as good out."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Unpack

from arcsweep._arguments import (
    AutoFlags,
    Location,
    changes_of,
    data_of,
    deadline_of,
    objective_of,
    path,
    require_at_least,
    require_size,
    resources_of,
)
from orchestration.results.inventory import bytes_in
from orchestration.store.about import About
from parser.data.overlap import Seen
from parser.errors import InputError
from parser.model.description import CHECKPOINT
from parser.storage import require_unused


def distill(
    model: Location,
    *,
    out: Location,
    time_budget: str | float = "20m",
    min_speed: float | None = None,
    max_size: float | None = None,
    epochs: int | None = None,
    overrides: Mapping[str, Any] | None = None,
    seed: int = 0,
    workspace: Location = "runs",
    progress: bool = False,
    **flags: Unpack[AutoFlags],
) -> dict[str, Any]:
    """Train a student of `model` into the folder `out`, and return what `arcsweep distill --json` prints."""
    if time_budget is None:
        raise InputError("`distill` needs a --time-budget.")
    deadline, folder, changes = deadline_of(time_budget), path(out), changes_of(overrides, epochs)
    require_at_least(0, seed=seed)
    require_size(max_size)
    resources, others = resources_of(flags)
    data, speed = data_of(others, deadline=deadline), objective_of("las", min_speed).min_speed
    if not data.text:
        raise InputError(
            "`distill` needs plain text in the language, for the teacher to label. Give --text FILE."
        )
    require_unused(folder, "Choose another --out.")

    from arcsweep._board import trials_progress
    from orchestration.drivers.distilling import Distillation, require_teacher, teacher_on_dev
    from orchestration.drivers.students import STUDENT, Limits
    from parser.config.files import changed, load_config
    from parser.text.sampling import read_sources

    teacher, student = require_teacher(path(model)), changed(load_config(STUDENT), changes)
    dataset = read_sources(
        data, student.keep_vectors, seen=Seen.joined([m.description.seen for m in teacher.members])
    )
    teacher_dev, teacher_speed = teacher_on_dev(teacher, dataset)
    work = Distillation(
        teacher,
        dataset,
        path(workspace),
        folder.resolve().name,
        resources,
        Limits(speed, max_size),
        changes,
        seed=seed,
    )
    with trials_progress(progress, deadline) as on_change:
        chosen = work.run(deadline, on_change)
    chosen.write_model(folder)
    about, record = About.stored(folder), chosen.ledger.definition.data
    return {
        **_measures(folder, chosen.dev, about.words_per_second if about else None),
        "teacher": _measures(teacher.path, teacher_dev, teacher_speed),
        "teacher_encoders": sorted({config.pretrained for config in teacher.configs if config.encoder_name}),
        "sweep": str(chosen.ledger.folder),
        "labelled_words": record.words["labelled"],
        "epochs": len(chosen.best.history),
        "complete": chosen.best.state == "complete",
        "overlap": record.overlap,
        "keep_overlap": record.keep_overlap,
        "unscored": record.unscored,
    }


def _measures(model: Path, dev: dict[str, float], speed: float | None) -> dict[str, Any]:
    """The size leaves out checkpoints, which parsing does not need."""
    size = bytes_in(model) - sum(file.stat().st_size for file in model.rglob(CHECKPOINT))
    return {"model": str(model), "dev": dev, "words_per_second": speed, "bytes": size}
