"""A sweep's trials and its confirmation, as text for people."""

import shlex
from typing import Any

from arcsweep.cli.summaries import interval_text, pairs_text
from reports.text import counted, listed, metric_text, overlap_notes, p_text, size_text, tags_sentence


def of_sweep(status: dict[str, Any]) -> str:
    if status["kind"] == "dry-run":
        return _of_dry_run(status)
    trials, folder = status["trials"], shlex.quote(status["sweep"])
    metric = metric_text(status["objective"]["metric"])
    lines = [result["description"], ""] if (result := status["result"]) else []
    lines += [f"trial  state     epochs  dev {metric}  options (after trial 0, those that differ from it)"]
    for trial in trials:
        params = _changes(trial, trials[0]) if trial["number"] else trial["params"]
        score = "" if trial["score"] is None else f"{trial['score']:.2f}"
        state = "stopped" if trial["state"] == "running" and not status["active"] else trial["state"]
        state = "too slow" if trial["too_slow"] else state
        options = f"(added: {trial['label']})" if trial["label"] else pairs_text(params)
        options = "(in the result) " * bool(result and trial["number"] in result["members"]) + options
        lines.append(
            f"{trial['number']:>5}  {state:<8}  {trial['epochs']:>6}  {score:>{4 + len(metric)}}  {options}"
        )
        if details := [
            *_by_treebank(trial),
            *[f"{trial['speed'] or 0:,.0f} words a second"] * bool(trial["speed"]),
        ]:
            lines.append(f"       {', '.join(details)}")
        if trial["failure"]:
            lines.append(f"       {trial['failure']}")
    if any(len(config["trials"]) > 1 for config in status["configs"]):
        lines += ["", f"mean dev {metric}  trials of one config"]
        lines += [f"{c['score']:12.2f}  {', '.join(map(str, c['trials']))}" for c in status["configs"]]
    ended = sum(trial["state"] != "running" for trial in trials)
    paused = sum(trial["state"] == "paused" for trial in trials)
    behind = f", {paused} of them paused for being behind" * bool(paused)
    lines += ["", f"{ended} of {status['total']} trials have ended{behind}."]
    if trials:
        lines += [*_scope(status), tags_sentence(trial["tags"] for trial in trials)]
    if status["best"] is not None:
        best = _gain({config["trials"][0]: config for config in status["configs"]}, status["best"], metric)
        lines.append(f"{'Best single trial' if result else 'Best'}: {best}")
    confirmation = status["confirmation"]
    verdict = confirmation["verdict"] if confirmation else ""
    lines += [text for text in [status["base"]["description"], *status["warnings"]] if text not in verdict]
    if confirmation:
        lines.append(f"{'Confirmed' if confirmation['current'] else 'Confirmation out of date'}: {verdict}")
    if status["active"]:
        lines.append("The sweep is running.")
    elif ended < status["total"]:
        lines.append(f"The sweep is stopped. Next: arcsweep resume {folder}")
        lines += [f"Or, with the trials as they stand: arcsweep confirm {folder}"] * (
            status["best"] is not None and not confirmation
        )
    elif result and result["delivered"] and result["current"] and not confirmation:
        lines.append(f"Next: arcsweep parse {shlex.quote(result['delivered']['model'])} FILE")
    elif confirmation and confirmation["current"]:
        lines.append(f"Next: arcsweep export {folder} --out best.yaml")
    elif status["best"] is not None:
        lines += [f"To see what mattered: arcsweep report {folder}", f"Next: arcsweep confirm {folder}"]
    return "\n".join(lines)


def _of_dry_run(found: dict[str, Any]) -> str:
    minutes = found["seconds"] / 60
    time = f"{minutes / 60:.1f} hours" if minutes > 120 else counted(max(1, round(minutes)), "minute")
    return "\n".join(
        [
            f"Trials  about {found['trials']:,}, {found['parallel']} at a time",
            f"Time    about {time}, at {found['epoch_seconds']:.1f} s for an epoch of a typical config",
            f"Memory  up to {size_text(found['memory_bytes'])}",
            f"Disk    up to {size_text(found['disk_bytes'])}",
            "",
            "These come from a few seconds of training on this machine. Nothing was stored.",
            *["The time is rough, since trials end when they level off."] * found["levels_off"],
        ]
    )


def of_confirmation(result: dict[str, Any]) -> str:
    from reports.records import Confirmation

    found = Confirmation.model_validate(result)
    heading = f"{found.scored_on} {found.objective.label}"
    names = {each.trial: found.heading_of(each.trial) for each in found.candidates}
    width = max(8, *map(len, names.values()))
    lines = [f"{'trial':<{width}}  in the search  {heading:>13}  seeds"]
    for each in result["candidates"]:
        searched = "" if each["search_score"] is None else f"{each['search_score']:.2f}"
        score = "failed" if each["failure"] else f"{each['mean']:.2f} ± {each['std']:.2f}"
        note = each["failure"] or ", ".join(
            ["dropped early"] * (each["state"] == "dropped") + _by_treebank(each)
        )
        figures = f"{searched:>13}  {score:>{max(13, len(heading))}}  {len(each['scores']):>5}"
        lines.append(f"{names[each['trial']]:<{width}}  {figures}  {note}".rstrip())
    pairs = [
        " - ".join(str(n) if n >= 0 else names[n] for n in (gap.ahead, gap.behind))
        for gap in found.differences
    ]
    width = max([9, *map(len, pairs)])
    if pairs:
        lines += ["", f"{'trials':<{width}}  difference    95% interval  p, adjusted"]
    for pair, gap in zip(pairs, result["differences"], strict=True):
        figures = f"{gap['difference']:+10.2f}  {interval_text(gap):>14}  {p_text(gap['p_value']):>11}"
        lines.append(
            f"{pair:<{width}}  {figures}  {'differ' if gap['different'] else 'cannot be told apart'}"
        )
    export = f"arcsweep export {shlex.quote(result['sweep'])} --out best.yaml"
    return "\n".join([*lines, "", tags_sentence(result["tags"]), found.verdict, f"Next: {export}"])


def _by_treebank(scored: dict[str, Any]) -> list[str]:
    return [f"{name} {score:.2f}" for name, score in scored["by_treebank"].items()]


def _scope(status: dict[str, Any]) -> list[str]:
    said, folds, treebanks = [], status["folds"], status["treebanks"]
    if folds > 1 or treebanks[1:]:
        over = f"{folds} folds of " * (folds > 1) + listed(treebanks)
        said.append(
            f"A score is the mean over {over}. That of a trial which is not complete covers only some."
        )
    said += overlap_notes(status["overlap"], keep_overlap=False)  # the warnings have that
    if stages := status["stages"]:
        done = [stage["name"] for stage in stages if stage["result"] is not None]
        said.append(f"The stages of `auto` that are done: {', '.join(done) or 'none'}.")
    if speed := status["objective"].get("min_speed"):
        said.append(f"Only parsers of at least {speed:,.0f} words a second, on one CPU thread, count.")
    return said


def _gain(configs: dict[int, dict[str, Any]], best: int, metric: str) -> str:
    """`configs` are listed by their first trial."""
    score, seeds = configs[best]["score"], len(configs[best]["trials"])
    line = f"trial {best}, dev {metric} {score:.2f} " + (
        f"(mean of {seeds} seeds)" if seeds > 1 else "(one seed)"
    )
    if best == 0:
        return f"{line}, which is the base config."
    return f"{line}, {score - configs[0]['score']:+.2f} over the base config." if 0 in configs else f"{line}."


def _changes(trial: dict[str, Any], base: dict[str, Any]) -> dict[str, Any]:
    ours, theirs = ({**each["params"], "seed": each["seed"]} for each in (trial, base))
    return {key: value for key, value in ours.items() if (key, value) not in theirs.items()}
