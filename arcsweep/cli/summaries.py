"""Results as text for people. Each function takes what its command prints with --json."""

import json
import shlex
from typing import Any


def of_training(result: dict[str, Any]) -> str:
    scores = f"dev LAS {result['dev']['las']:.2f}, UAS {result['dev']['uas']:.2f}"
    return f"Saved epoch {result['best_epoch']} to {result['model']}: {scores}"


def of_scores(scores: dict[str, Any]) -> str:
    return "\n".join(f"{name.upper():<4} {scores[name]:6.2f}" for name in ("uas", "las", "clas"))


def of_sweep(status: dict[str, Any]) -> str:
    trials, folder = status["trials"], shlex.quote(status["sweep"])
    lines = ["trial  state     epochs  dev LAS  searched options"]
    for trial in trials:
        params = " ".join(f"{key}={_value(value)}" for key, value in sorted(trial["params"].items()))
        las = "" if trial["best_las"] is None else f"{trial['best_las']:.2f}"
        lines.append(f"{trial['number']:>5}  {trial['state']:<8}  {trial['epochs']:>6}  {las:>7}  {params}")
        if trial["failure"]:
            lines.append(f"       {trial['failure']}")
    ended = sum(trial["state"] != "running" for trial in trials)
    lines += ["", f"{ended} of {status['total']} trials have ended."]
    if status["best"] is not None:
        lines.append(_gain({trial["number"]: trial for trial in trials}, status["best"]))
    if status["active"]:
        lines.append("The sweep is running.")
    elif ended < status["total"]:
        lines.append(f"The sweep is stopped. Next: arcsweep resume {folder}")
    elif status["best"] is not None:
        lines.append(f"Next: arcsweep export {folder} --out best.yaml")
    return "\n".join(lines)


def of_final(result: dict[str, Any]) -> str:
    runs = result["runs"]
    lines = ["seed  dev LAS  test LAS  test UAS  model"]
    lines += [
        f"{run['seed']:>4}  {run['dev_las']:7.2f}  {run['las']:8.2f}  {run['uas']:8.2f}  {run['model']}"
        for run in runs
    ]
    spread = f"± {result['las']['std']:.2f} (standard deviation of {len(runs)} seeds)"
    return "\n".join(
        [*lines, "", f"Test LAS {result['las']['mean']:.2f} {spread if runs[1:] else '(one seed)'}"]
    )


def _gain(trials: dict[int, dict[str, Any]], best: int) -> str:
    las = trials[best]["best_las"]
    line = f"Best: trial {best}, dev LAS {las:.2f}"
    if best == 0:
        return f"{line}, which is the base config."
    if 0 in trials and trials[0]["state"] == "complete":
        return f"{line}, {las - trials[0]['best_las']:+.2f} over the base config on one seed."
    return f"{line}."


def _value(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, separators=(",", ":"))
