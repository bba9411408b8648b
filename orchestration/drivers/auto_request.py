"""Going on with `auto`: whatever is given again must be what the sweep began with."""

from collections.abc import Mapping, Sequence
from typing import Any

from orchestration.store.encoders import DEFAULT, NONE, full_name
from orchestration.store.sweep_data import fingerprints
from orchestration.store.sweep_ledger import SweepLedger
from parser.config.files import changed
from parser.data.dataset import read_dataset
from parser.data.description import Data
from parser.errors import InputError
from parser.text.sampling import text_files
from search_spaces.sources import encoders_of


def require_same_request(
    ledger: SweepLedger,
    flags: Mapping[str, Any],
    encoders: Sequence[str],
    overrides: Mapping[str, Any],
    **given: Any,
) -> None:
    """`given` has the seed and the objective."""
    definition, begun = ledger.definition, ledger.definition.data
    if definition.command != "auto":
        raise InputError(f"{ledger.folder} is a sweep that `auto` did not begin. Choose another --name.")
    values = {"seed": definition.seed, **dict(definition.objective)}
    differing = [
        f"--{key.replace('_', '-')}" for key, value in given.items() if value not in (None, values[key])
    ]
    differing += ["--set"] * (changed(definition.base, overrides) != definition.base)
    named, tried = (
        {full_name(name) for name in encoders if name != NONE},
        set(encoders_of(definition.space, definition.base)),
    )
    if named - tried - definition.left_out.keys() or (NONE in encoders and DEFAULT in tried - named):
        differing.append("--pretrained")
    large = Data(vectors=flags.get("vectors"), text=flags.get("text", ()))  # which are not read again
    for flag, files in {"--vectors": filter(None, [large.vectors]), "--text": text_files(large.text)}.items():
        if set(fingerprints(files, ledger.folder).values()) - set(definition.sources.values()):
            differing.append(flag)
    if flags.keys() - {"vectors", "text"}:
        place = {"treebank": None, "train": (), "dev": None} if Data(**flags).is_located else {}
        parts = read_dataset(begun.changed({**place, **flags, "vectors": None})).record.differences(begun)
        differing += ["data"] * bool(set(parts) - {"vectors", "text"})
    if differing:
        raise InputError(
            f"{ledger.folder} began with other {' and '.join(differing)}. "
            "Choose another --name, or give only its name and the time to go on with it."
        )
