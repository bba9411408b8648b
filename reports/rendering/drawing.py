"""What the report's figures share: their look, and their way into a page."""

import io
import warnings
from collections.abc import Callable
from functools import wraps
from typing import Any, ParamSpec

from markupsafe import Markup
from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine

BLUE, ORANGE, GREY, INK = "#1f6fb2", "#d55e00", "#9aa5b1", "#1c2530"
STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",  # the browser draws the text, in any script
    "text.parse_math": False,
    "text.usetex": False,
    "font.size": 10.5,
    "axes.titlesize": 11,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.color": "#e6eaee",
    "legend.frameon": False,
}
MAX_LABEL = 26

Arguments = ParamSpec("Arguments")


def as_svg(draw: Callable[Arguments, Figure]) -> Callable[Arguments, Markup]:
    @wraps(draw)
    def drawn(*arguments: Arguments.args, **options: Arguments.kwargs) -> Markup:
        text = io.StringIO()
        with rc_context(STYLE | {"svg.hashsalt": draw.__name__}), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing")
            nothing = dict.fromkeys(["Creator", "Date", "Format", "Type"])
            figure = draw(*arguments, **options)
            ConstrainedLayoutEngine().execute(figure)  # left to `savefig`, this would draw everything twice
            figure.savefig(text, format="svg", metadata=nothing)
        return Markup(text.getvalue()[text.getvalue().index("<svg") :])  # matplotlib escapes its text

    return drawn


def shortened(label: str) -> str:
    return label if len(label) <= MAX_LABEL else label[: MAX_LABEL - 1] + "…"
