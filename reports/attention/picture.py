"""A picture of where a parser attends at each step."""

import io
from typing import Any

import numpy as np
from matplotlib import colormaps, rc_context
from matplotlib.figure import Figure

from reports.rendering.fonts import fonts_for

CELL_INCHES, MAX_LABEL, MAX_STEPS = 0.24, 16, 120
ABSENT_COLOUR = "#e8e8e8"


def attention_picture(sentence: dict[str, Any]) -> bytes:
    """A PNG of one traced sentence: a panel for each attention layer, a row for each step."""
    steps = sentence["steps"][:MAX_STEPS]
    families, missing = fonts_for(frozenset("".join([*sentence["words"], *sentence["deprels"]])))
    words = [_label(word, missing) for word in [*sentence["words"], "ROOT"]]
    actions = [f"{step['transition']} {_label(step['deprel'] or '', missing)}".strip() for step in steps]
    layers = list(steps[0]["weights"])
    panel, left, gap, right, top, bottom = max(len(words) * CELL_INCHES, 2), 1.9, 0.3, 1.0, 0.5, 1.2
    width, height = left + len(layers) * (panel + gap) + right, top + len(steps) * CELL_INCHES + bottom

    # A word such as $x$ is text, not a formula
    with rc_context(
        {"text.parse_math": False, "text.usetex": False, "font.size": 9, "font.family": families}
    ):
        figure = Figure(figsize=(width, height), dpi=100)

        def axes_at(x: float, inches: float) -> Any:
            return figure.add_axes((x / width, bottom / height, inches / width, 1 - (top + bottom) / height))

        for column, layer in enumerate(layers):
            weights = np.full((len(steps), len(words)), np.nan)
            for row, step in enumerate(steps):
                held = step.get(layer, range(len(words)))  # the sentence holds every token
                weights[row, held] = np.take(step["weights"][layer], held)
            axes = axes_at(left + column * (panel + gap), panel)
            colours = colormaps["Blues"].with_extremes(bad=ABSENT_COLOUR)
            image = axes.imshow(weights, cmap=colours, vmin=0, vmax=1, aspect="auto", interpolation="none")
            axes.set_title(f"Attention: {layer}")
            axes.set_xticks(range(len(words)), words, rotation=60, ha="right", rotation_mode="anchor")
            axes.set_yticks(*((range(len(steps)), actions) if column == 0 else ([],)))
        figure.colorbar(image, axes_at(width - right, 0.15), label="weight (grey: word is elsewhere)")
        picture = io.BytesIO()
        figure.savefig(picture, format="png")
    return picture.getvalue()


def _label(text: str, missing: set[str]) -> str:
    """A character that no installed font draws is given by its code point, not as an empty box."""
    text = "".join(
        f"U+{ord(character):04X} " if character in missing else character for character in text
    ).strip()
    return text if len(text) <= MAX_LABEL else text[: MAX_LABEL - 1] + "…"
