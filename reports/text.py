"""Options and their values as people read them."""

import json
from collections.abc import Iterable, Mapping
from typing import Any


def value_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, separators=(",", ":"), ensure_ascii=False)


def changes_text(params: Mapping[str, Any], base: Mapping[str, Any]) -> str:
    changed = [
        f"{key}={value_text(value)}" for key, value in params.items() if (key, value) not in base.items()
    ]
    return ", ".join(changed) or "(the base config)"


def tags_text(kinds: Iterable[str]) -> str:
    named = ("the words alone" if kind == "none" else f"{kind} tags" for kind in dict.fromkeys(kinds))
    return " or ".join(named) + " as input"


def tags_sentence(kinds: Iterable[str]) -> str:
    """What the parsers were given besides the words."""
    if (kinds := list(dict.fromkeys(kinds))) == ["none"]:
        return "The parser reads the words alone. It needs no part-of-speech tags in its input."
    return f"Scores are with {tags_text(kinds)}." + " Without gold tags, expect less." * ("gold" in kinds)


def overlap_notes(overlap: int, keep_overlap: bool, unscored: int = 0) -> list[str]:
    """What must go with a score, on the sentences that training and scoring share."""
    notes = {
        f"Training left out {counted(overlap, 'sentence')} that the scored data has too.": overlap,
        f"Scoring left out {counted(unscored, 'dev sentence')} that an earlier model trained on.": unscored,
        "Training kept any sentences that the scored data has too (--keep-overlap), which can raise the "
        "scores.": keep_overlap,
    }
    return [note for note, applies in notes.items() if applies]


def labelled_note(teacher: str, words: int) -> str:
    return (
        f"Training also used trees for {words:,} words of plain text. They are model-labelled: "
        f"no person has checked them. The teacher was {teacher}."
    )


def speed_text(words_per_second: float) -> str:
    return f"{float(f'{words_per_second:.2g}'):,.0f} words a second"


def size_text(size: float) -> str:
    """Of so many bytes."""
    return f"{size / 1e9:.1f} GB" if size >= 1e9 else f"{size / 1e6:.1f} MB"


def metric_text(metric: str) -> str:
    return metric.upper().replace("_", " ")


def p_text(p_value: float) -> str:
    return "< 0.001" if p_value < 0.001 else f"{p_value:.3f}"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listed(items: Iterable[Any]) -> str:
    *others, last = map(str, items)
    return f"{', '.join(others)} and {last}" if others else last


def cpu_time_text(seconds: float) -> str:
    if seconds >= 7200:
        return f"{seconds / 3600:,.1f} CPU-hours"
    return counted(round(seconds / 60), "CPU-minute") if seconds >= 60 else "under a CPU-minute"
