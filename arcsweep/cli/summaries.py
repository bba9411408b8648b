"""Results as text for people. Each function takes what its command prints with --json."""

import json
import shlex
from collections.abc import Callable
from typing import Any

from reports.text import counted, listed, overlap_notes, p_text, size_text, tags_text, value_text

F1_NAMES = {name: name.title() for name in ("tokens", "sentences", "words", "lemmas")} | {"ufeats": "UFeats"}
NOT_PREDICTED = "  (as in GOLD, so probably not predicted)"
AS_IN_GOLD = dict.fromkeys(["mlas", "blex"], "  (gains from a column that was probably not predicted)")


def show(result: dict[str, Any], as_json: bool, summary: Callable[[dict[str, Any]], str]) -> None:
    print(json.dumps(result, indent=2) if as_json else summary(result))


def notes_of(result: dict[str, Any]) -> list[str]:
    return overlap_notes(result.get("overlap", 0), result["keep_overlap"], result.get("unscored", 0))


def weights_notes(weights: list[float]) -> list[str]:
    if not (idle := [index for index, weight in enumerate(weights) if not weight]):
        return []
    if len(idle) == len(weights) - 1:
        return [f"Member {weights.index(max(weights))} parses alone: no ensemble beat it on dev."]
    return [f"Members that add nothing on dev have no weight, and are not run: {listed(idle)}."]


def of_ensemble(result: dict[str, Any]) -> str:
    members, dev = result["members"], result["dev"]
    lines = ["member  weight  dev LAS"]
    lines += [f"{index:>6}  {own['weight']:6.2f}  {own['dev_las']:7.2f}" for index, own in enumerate(members)]
    scores = f"dev LAS {dev['las']:.2f}, UAS {dev['uas']:.2f}, with {tags_text([result['tags']])}"
    lines += ["", f"Saved the {'ensemble' if members[1:] else 'model'} to {result['model']}: {scores}"]
    return "\n".join([*lines, *weights_notes([own["weight"] for own in members]), *notes_of(result)])


def of_training(result: dict[str, Any]) -> str:
    if "members" in result:
        return of_ensemble(result)
    scores = f"dev LAS {result['dev']['las']:.2f}, UAS {result['dev']['uas']:.2f}"
    scores += f", with {tags_text([result['tags']])}"
    if "tag_accuracy" in result["dev"]:
        scores += f" ({result['dev']['tag_accuracy']:.2f}% right)"
    return "\n".join(
        [f"Saved epoch {result['best_epoch']} to {result['model']}: {scores}", *notes_of(result)]
    )


def of_distillation(result: dict[str, Any]) -> str:
    lines = ["         dev LAS  dev UAS  words a second      size"]
    for name, own in {"teacher": result["teacher"], "student": result}.items():
        figures = f"{own['dev']['las']:7.2f}  {own['dev']['uas']:7.2f}  {own['words_per_second']:14,.0f}"
        lines.append(f"{name}  {figures}  {size_text(own['bytes']):>8}")
    if encoders := result["teacher_encoders"]:
        lines[1] += f", and {listed(encoders)}"
    lines += [
        "",
        f"Saved the student to {result['model']}. It learned from the treebank and from "
        f"{result['labelled_words']:,} model-labelled words, for {counted(result['epochs'], 'epoch')}. "
        "Speeds are on one core.",
    ]
    if not result["complete"]:
        lines.append(
            f"The time ended its training. To go on: arcsweep resume {shlex.quote(result['sweep'])} "
            "--time-budget 10m, and then `export --model`."
        )
    return "\n".join([*lines, *notes_of(result)])


def of_scores(scores: dict[str, Any]) -> str:
    if "f1" in scores:
        return "\n".join(
            f"{F1_NAMES.get(name, name.upper()):<9} {f1:6.2f}"
            + AS_IN_GOLD.get(name, NOT_PREDICTED) * (name in scores["as_in_gold"])
            for name, f1 in scores["f1"].items()
        )
    lines = [f"{name.upper():<4} {scores[name]:6.2f}" for name in ("uas", "las", "clas")]
    lines.append(f"Full LAS, which counts relation subtypes: {scores['full_las']:.2f}")
    for name, right in scores["columns"].items():
        lines.append(f"{name.upper()} {right:6.2f}" + NOT_PREDICTED * (right == 100))
    if (crossing := scores["non_projective"])["words"]:
        lines.append(f"LAS on {counted(crossing['words'], 'non-projective arc')}: {crossing['las']:.2f}")
    width = max(len("relation"), *(len(own["relation"]) for own in scores["relations"]))
    lines += ["", f"{'relation':<{width}}     gold  predicted  precision  recall      F1"]
    lines += [
        "{relation:<{width}}  {gold:>7}  {predicted:>9}  {precision:9.2f}  {recall:6.2f}  {f1:6.2f}".format(
            **own, width=width
        )
        for own in scores["relations"]
    ]
    return "\n".join(lines + (["", f"Wrote {scores['report']}"] if "report" in scores else []))


def of_comparison(result: dict[str, Any]) -> str:
    better = "B" if result["difference"] > 0 else "A"
    call = f"{better} is better" if result["p_value"] <= 0.05 else "They cannot be told apart"
    if min(result["seeds"]) > 1:
        luck = "That allows for luck in their {} and {} seeds.".format(*result["seeds"])
    else:
        luck = "Another seed may differ: for that, compare two `final` folders of several seeds."
    return (
        f"LAS of A  {result['las_a']:6.2f}\nLAS of B  {result['las_b']:6.2f}\n"
        f"B - A     {result['difference']:+6.2f}  95% interval {interval_text(result)}, "
        f"p {p_text(result['p_value'])}\n"
        f"{call} on these {result['sentences']} sentences. {' '.join([luck, *notes_of(result)])}"
    )


def of_spaces(result: dict[str, Any]) -> str:
    if len(result["spaces"]) == 1:
        return _of_space(result["spaces"][0])
    lines = ["space           strategy    trials  what it searches"]
    lines += [
        f"{s['name']:<16}{s['strategy']:<12}{s['trials']:>6}  {s['description']}" for s in result["spaces"]
    ]
    return "\n".join([*lines, "", "For one space's options and sample draws: arcsweep spaces NAME"])


def _of_space(space: dict[str, Any]) -> str:
    seeds = f" on {space['seeds']} seeds" if space["seeds"] > 1 else ""
    lines = [f"{space['name']}: {space['strategy']}, {space['trials']} trials{seeds}", space["description"]]
    for key, p in space["parameters"].items():
        lines += ["", f"{key}: {_values_text(p)}", f"  {p['description']}. Base: {value_text(p['base'])}."]
        lines += [
            f"  Only where {k} is one of {', '.join(map(value_text, v))}." for k, v in p["when"].items()
        ]
        if p["when_any"]:
            either = (
                f"{k} is {' or '.join(map(value_text, v))}" for each in p["when_any"] for k, v in each.items()
            )
            lines.append(f"  Only where {', or '.join(either)}.")
    if space["draws"]:
        lines += ["", "Sample draws:", *(f"  {pairs_text(draw)}" for draw in space["draws"])]
    return "\n".join(lines)


def _values_text(parameter: dict[str, Any]) -> str:
    if "depth" in parameter:
        return "; ".join(f"{part} {_values_text(parameter[part])}" for part in ("depth", "width"))
    if "choices" in parameter:
        return ", ".join(map(value_text, parameter["choices"]))
    steps = f", in steps of {parameter['step']:g}" if "step" in parameter else ""
    return f"{parameter['low']} to {parameter['high']}" + (", log scale" if parameter.get("log") else steps)


def of_final(result: dict[str, Any]) -> str:
    runs = result["runs"]
    lines = ["seed  dev LAS  test LAS  test UAS  model"]
    lines += [
        f"{run['seed']:>4}  {run['dev_las']:7.2f}  {run['las']:8.2f}  {run['uas']:8.2f}  {run['model']}"
        for run in runs
    ]
    spread = f"± {result['las']['std']:.2f} (standard deviation of {len(runs)} seeds)"
    lines += ["", f"Test LAS {result['las']['mean']:.2f} {spread if runs[1:] else '(one seed)'}"]
    lines[-1] += f", with {tags_text([result['tags']])}"
    for run in (run for run in runs if "weights" in run):
        weights = ", ".join(f"{weight:.2f}" for weight in run["weights"])
        lines.append(
            " ".join([f"Seed {run['seed']} weighs its members {weights}.", *weights_notes(run["weights"])])
        )
    lines += notes_of(result)
    if from_text := result.get("from_text"):
        means = (
            f"{F1_NAMES.get(name, name.upper())} {own['mean']:.2f}"
            for name, own in from_text.items()
            if name not in ("full_las", *result["unlearned"])
        )
        lines.append(f"From raw text: {', '.join(means)}")
    if (scored := result["configs_scored"] or 0) > 1:
        advice = (
            "A config counts again with other data. "
            "Choosing among them by test score makes it optimistic: report that count."
        )
        lines.append(f"This workspace has scored {scored} configs on this test set. {advice}")
    elif scored:
        lines.append("This workspace has scored 1 config on this test set.")
    return "\n".join(lines)


def interval_text(result: dict[str, Any]) -> str:
    return "{:+.2f} to {:+.2f}".format(*result["interval"])


def pairs_text(params: dict[str, Any]) -> str:
    return " ".join(f"{key}={value_text(value)}" for key, value in sorted(params.items()))
