"""What `auto` found, in a few plain lines."""

import shlex
from typing import Any

from reports.text import (
    counted,
    listed,
    metric_text,
    overlap_notes,
    size_text,
    speed_text,
    tags_text,
    value_text,
)

NAMED = [
    "pretrained",
    "pretrained_use",
    "vectors",
    "extra_share",
    "grafting",
    "decoder",
    "state",
]  # the changes that usually count most


def of_auto(result: dict[str, Any]) -> str:
    members, dev, metric = result["members"], result["dev"], result["objective"]["metric"]
    what = f"an ensemble of trials {listed(members)}" if members[1:] else f"trial {members[0]}"
    scores = ", ".join(f"{metric_text(own)} {dev[own]:.2f}" for own in dict.fromkeys([metric, "las", "uas"]))
    lines = [
        f"Dev {scores}, with {tags_text([result['tags']])}: "
        f"{'a student of ' * result['is_student']}{what}, out of {counted(result['trials'], 'trial')}.",
        *_gains(result),
        *result["warnings"],
        *overlap_notes(result["overlap"], keep_overlap=False),  # the warnings have that
    ]
    if unfinished := result["unfinished"]:
        which = f"{'Trials' if unfinished[1:] else 'Trial'} {listed(unfinished)}"
        lines.append(f"{which} had not levelled off. With more time, the search goes on from there.")
    if result["sources"]:
        scale = f"in dev {metric_text(metric)} on one seed (a gain after few epochs often shrinks)"
        lines += ["", f"What each source gained, {scale}:"]
        lines += [f"  {source['description']}" for source in result["sources"]]
    lines += [*result["advice"], ""]
    for own in filter(None, [result, result["fast"]]):
        needs = f", and needs {own['pretrained']}" if own.get("pretrained") else ""
        lines.append(
            f"{own['model']}: dev {metric_text(metric)} {own['dev'][metric]:.2f}, "
            f"about {speed_text(own['words_per_second'])} on one core, {size_text(own['bytes'])}{needs}"
        )
    return "\n".join(
        [
            *lines,
            f"Report: {result['report']}",
            f"Next: arcsweep parse {shlex.quote(result['model'])} FILE"
            + " --input text" * result["tokenizer"],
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
    if result["members"] == [base["trial"]] and not result["is_student"]:
        return [f"That is {name}: nothing beat it in this time.{said}"]
    gain = f"{score - base['score']:+.2f} over {name} ({base['score']:.2f})"
    lines = [f"That is {gain}. Dev chose it, so expect a little less.{said}"]
    if best["trial"] != base["trial"]:
        lines.append(
            f"  {best['score'] - base['score']:+.2f} from trial {best['trial']}: {_changes(result)}."
        )
    if result["members"][1:]:
        lines.append(
            f"  {result['members_score'] - best['score']:+.2f} from the ensemble "
            f"({result['unseen_gain']:+.2f} on dev sentences that did not choose it)."
        )
    if result["is_student"]:
        lines.append(f"  {score - result['members_score']:+.2f} from distillation.")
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
