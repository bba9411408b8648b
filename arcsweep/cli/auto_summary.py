"""What `auto` found, in a few plain lines."""

import shlex
from typing import Any

from reports.text import counted, listed, metric_text, overlap_notes, tags_text, value_text

NAMED = ["pretrained_use", "grafting", "decoder", "state"]  # the changes that usually count most
PRETRAINED = (
    "Nothing was downloaded. `--pretrained FacebookAI/xlm-roberta-base` (1.1 GB) would likely add several "
    "points of LAS if that encoder knows the language, and parse far more slowly."
)


def of_auto(result: dict[str, Any]) -> str:
    members, dev = result["members"], result["dev"]
    what = f"an ensemble of trials {listed(members)}" if members[1:] else f"trial {members[0]}"
    metrics = dict.fromkeys([result["objective"]["metric"], "las", "uas"])
    scores = ", ".join(f"{metric_text(metric)} {dev[metric]:.2f}" for metric in metrics)
    lines = [
        f"Dev {scores}, with {tags_text([result['tags']])}: "
        f"{what}, out of {counted(result['trials'], 'trial')}.",
        *_gains(result),
        *result["warnings"],
        *overlap_notes(result["overlap"], keep_overlap=False),  # the warnings have that
    ]
    if unfinished := result["unfinished"]:
        which = f"{'Trials' if unfinished[1:] else 'Trial'} {listed(unfinished)}"
        lines.append(f"{which} had not levelled off. With more time, the search goes on from there.")
    speed = float(f"{result['words_per_second']:.2g}")
    lines.append(f"It parses about {speed:,.0f} words a second on this machine.")
    lines += [] if result["pretrained"] else [PRETRAINED]
    return "\n".join(
        [
            *lines,
            "",
            f"Report: {result['report']}",
            f"Next: arcsweep parse {shlex.quote(result['model'])} FILE",
            f"For a test score, on fresh seeds: {result['final_command']}",
        ]
    )


def _gains(result: dict[str, Any]) -> list[str]:
    from reports.records import Base

    score, best, base = (
        result["dev"][result["objective"]["metric"]],
        result["best_trial"],
        result["base_trial"],
    )
    if result["base_too_slow"]:
        return ["The base config is under --min-speed, so there is no gain to state."]
    if base is None:
        return ["The base config has not finished, so there is no gain to state."]
    origin = Base.model_validate(result["base"])
    name = "the base config" if origin.own_changes else f"`{origin.config}`"
    name += f" after {counted(base['epochs'], 'epoch')}" + " so far" * (not base["complete"])
    said = f" {origin.description}" if origin.own_changes else ""
    if result["members"] == [base["trial"]]:
        return [f"That is {name}: nothing beat it in this time.{said}"]
    gain = f"{score - base['score']:+.2f} over {name} ({base['score']:.2f})"
    lines = [f"That is {gain}. Dev chose it, so expect a little less.{said}"]
    if best["trial"] != base["trial"]:
        lines.append(
            f"  {best['score'] - base['score']:+.2f} from trial {best['trial']}: {_changes(result)}."
        )
    if result["members"][1:]:
        lines.append(
            f"  {score - best['score']:+.2f} from the ensemble "
            f"({result['unseen_gain']:+.2f} on dev sentences that did not choose it)."
        )
    return lines


def _changes(result: dict[str, Any]) -> str:
    changes, growth = (
        result["changes"],
        result["best_trial"]["parameters"] / result["base_trial"]["parameters"],
    )
    named = [f"{key}={value_text(changes[key]['after'])}" for key in NAMED if key in changes]
    others = [counted(len(changes) - len(named), "other change")] if len(changes) > len(named) else []
    size = [f"{growth:.1f} times the parameters"] if abs(growth - 1) > 0.1 else []
    return listed([*size, *named, *others] or ["another seed"])
