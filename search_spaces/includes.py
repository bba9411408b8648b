"""A space file as written, and the parameters that it takes from the spaces it includes."""

from pathlib import Path
from typing import Any

from parser.config.documents import MAX_FILES, beside, read_document, require_known, validated
from parser.config.schema import Config, Count, Strict
from parser.errors import InputError
from search_spaces.foreign_words import IN_A_SPACE, STRATEGIES, refuse_foreign_words
from search_spaces.parameters import checked_parameter
from search_spaces.space import Parameter, Space

SHIPPED = Path(__file__).with_name("shipped")
RETIRED = {
    "pruning": "Delete it: the scheduler pauses poor trials, unless their schedule is linear or cosine. "
    "To train every trial to its end, write `set: {schedule: linear}`",
    "fit_epochs": "Delete it, and `epochs` and `trials` too. With `schedule: inverse-sqrt`, as in `default`, "
    "the search then fills any --time-budget",
}


class SpaceFile(Strict):
    description: str = ""
    include: list[str] | str = []  # noqa: RUF012
    base: Any = "default"
    set: dict[str, Any] = {}  # noqa: RUF012
    parameters: dict[str, Any] = {}  # noqa: RUF012
    strategy: str | None = None
    trials: Count | None = None
    seeds: Count = 1
    random_trials: Count = Space.model_fields["random_trials"].default
    keep_weights: str = "best"
    balance: str | None = None


def read_space(
    name: str | Path, files: list[Path], _within: tuple[Path, ...] = ()
) -> tuple[SpaceFile, Path, dict[str, Parameter]]:
    """The file, its path and all its parameters. Of two with one name, the later wins, and the file's own.

    Each file that is read is added to `files`.
    """
    document, path = read_document(name, SHIPPED, "space")
    if path.resolve() in _within:
        raise InputError(f"{name} includes itself.")
    files.append(path)
    if len(files) > MAX_FILES:
        raise InputError(f"{files[0]} includes more than {MAX_FILES} files, which is the limit.")
    refuse_foreign_words(document, IN_A_SPACE, str(name))
    refuse_foreign_words([str(document.get("strategy"))], STRATEGIES, f"{name}, strategy")
    for key in RETIRED.keys() & document.keys():
        raise InputError(f"{name}: `{key}` is gone. {RETIRED[key]}.")
    file = validated(SpaceFile, document, str(name))
    parameters: dict[str, Parameter] = {}
    for other in [file.include] if isinstance(file.include, str) else file.include:
        parameters |= read_space(beside(path, other, SHIPPED), files, (*_within, path.resolve()))[2]
    parameters = {key: parameter for key, parameter in parameters.items() if key not in file.set}
    for key, written in file.parameters.items():
        require_known(key, list(Config.model_fields), f"{name}, parameters")
        if key in file.set:
            raise InputError(f"{name}: `{key}` is under both `set` and `parameters`.")
        parameters[key] = checked_parameter(key, written, f"{name}, parameter {key}")
    return file, path, parameters
