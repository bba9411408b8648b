"""The two wheels hold the same code. The light one lacks the libraries that training and searching need."""

from importlib.metadata import Distribution, PackageNotFoundError, distribution

FULL, LIGHT = "arcsweep", "arcsweep-parse"
ADVICE = (
    f"This install is {LIGHT}, which has parse, eval and serve. For the other commands, install {FULL} "
    "in its place: run `pip uninstall arcsweep-parse`, and then `pip install .` in a clone."
)


def installed() -> Distribution:
    try:
        return distribution(FULL)
    except PackageNotFoundError:
        return distribution(LIGHT)


def is_light() -> bool:
    """A clone that is not installed is whole."""
    try:
        return installed().name == LIGHT
    except PackageNotFoundError:
        return False
