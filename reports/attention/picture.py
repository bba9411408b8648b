"""A picture of where a parser attends at each step, or else of its arc probabilities."""

import io
from typing import Any

import numpy as np
from matplotlib import colormaps, rc_context
from matplotlib.figure import Figure

from reports.rendering.fonts import fonts_for

CELL_INCHES, MAX_LABEL, MAX_STEPS = 0.24, 16, 120
ABSENT_COLOUR = "#e8e8e8"


def attention_picture(sentence: dict[str, Any]) -> bytes:
    """A PNG of one traced sentence: a panel for each attention layer, with a row for each step.

    Without attention there is one panel of arcs, with a row for each word.
    """
    families, missing = fonts_for(frozenset("".join([*sentence["words"], *sentence["deprels"]])))
    words = [_label(word, missing) for word in [*sentence["words"], "ROOT"]]
    steps = sentence["steps"][:MAX_STEPS]
    if steps and steps[0]["weights"]:
        rows = [f"{step['transition']} {_label(step['deprel'] or '', missing)}".strip() for step in steps]
        panels = {f"Attention: {layer}": _weights(steps, layer, len(words)) for layer in steps[0]["weights"]}
        legend = "weight (grey: word is elsewhere)"
    else:
        rows, legend = words[:-1], "probability"
        panels = {"Each word's head": np.array(sentence["arcs"])}
    panel, left, gap, right, top, bottom = max(len(words) * CELL_INCHES, 2), 1.9, 0.3, 1.0, 0.5, 1.2
    width, height = left + len(panels) * (panel + gap) + right, top + len(rows) * CELL_INCHES + bottom

    # A word such as $x$ is text, not a formula
    with rc_context(
        {"text.parse_math": False, "text.usetex": False, "font.size": 9, "font.family": families}
    ):
        figure = Figure(figsize=(width, height), dpi=100)

        def axes_at(x: float, inches: float) -> Any:
            return figure.add_axes((x / width, bottom / height, inches / width, 1 - (top + bottom) / height))

        for column, (title, weights) in enumerate(panels.items()):
            axes = axes_at(left + column * (panel + gap), panel)
            colours = colormaps["Blues"].with_extremes(bad=ABSENT_COLOUR)
            image = axes.imshow(weights, cmap=colours, vmin=0, vmax=1, aspect="auto", interpolation="none")
            axes.set_title(title)
            axes.set_xticks(range(len(words)), words, rotation=60, ha="right", rotation_mode="anchor")
            axes.set_yticks(*((range(len(rows)), rows) if column == 0 else ([],)))
        figure.colorbar(image, axes_at(width - right, 0.15), label=legend)
        picture = io.BytesIO()
        figure.savefig(picture, format="png")
    return picture.getvalue()


def _weights(steps: list[dict[str, Any]], layer: str, tokens: int) -> np.ndarray:
    weights = np.full((len(steps), tokens), np.nan)
    for row, step in enumerate(steps):
        held = step.get(layer, range(tokens))  # the sentence holds every token
        weights[row, held] = np.take(step["weights"][layer], held)
    return weights


def _label(text: str, missing: set[str]) -> str:
    """A character that no installed font draws is given by its code point, not as an empty box."""
    text = "".join(
        f"U+{ord(character):04X} " if character in missing else character for character in text
    ).strip()
    return text if len(text) <= MAX_LABEL else text[: MAX_LABEL - 1] + "…"
