"""Each family of models trains, resumes, parses and explains on the device as it does on the CPU."""

import io
from contextlib import suppress
from functools import partial
from typing import Any
from unittest.mock import patch

import torch

import arcsweep
import parser.devices
from benchmarks.gpu_check.bench import SMALL_ENCODER, Bench, Checks
from parser.data.conllu.sentences import format_sentences
from parser.data.treebank import Treebank
from parser.training.trainer import Trainer

LEAST_AGREEMENT, MOST_LOSS_RATIO = 0.97, 1.3  # dropout draws other numbers on a card
SMALL = {"word_dim": 16, "affix_dim": 8, "lstm_dim": 16, "mlp_layers": [24], "arc_dim": 24, "lr": 0.01}
SMALL |= {"relation_dim": 12, "scoring_dim": 8, "transformer_dim": 20, "feed_forward_dim": 24}
SMALL |= {"tagger_epochs": 1, "tagger_folds": 2, "warmup_batches": 5, "batch_words": 150}
FAMILIES: dict[str, tuple[str, dict[str, Any]]] = {
    "window": ("accurate", {"character_dim": 8, "lemma_loss": 0.1, "lstm_layers": 2}),
    "margin": ("bist", {"batch_sentences": 20, "vectors": "tuned"}),
    "graph": ("graph", {"characters": "convolution", "clipping": "value"}),
    "both": ("default", {"decoder": "both", "encoder": "transformer"}),
    "finished": ("attention-finished", {"batch_sentences": 20, "exploration_start": 1}),
    "sentence": ("basic", {"state": "sentence", "scoring": "concat", "post_mlp": "plain"}),
    "average": ("basic", {"state": "average", "encoder": "feed-forward"}),
    "arc-standard": ("arc-standard-attention", {"beam": 2, "error_states": True}),
    "frozen": ("basic", {"pretrained_use": "frozen"}),
    "tuned": ("basic", {"pretrained_use": "tuned"}),
}


def checks(bench: Bench) -> Checks:
    if bench.is_card:
        train, dev = Treebank("demo").read("train")[:200], Treebank("demo").read("dev")[:50]
    else:
        trees = [tree for tree in Treebank("demo").read("train") if len(tree) < 9]
        train, dev = trees[:12], trees[12:18]
        vars(parser.devices)["choose_device"] = lambda name: (
            torch.device(name) if name == "cpu" else bench.device
        )
    for name, text in {"train": format_sentences(train), "dev": format_sentences(dev)}.items():
        (bench.folder / name).write_text(text, encoding="utf-8")
    forms = sorted({form for tree in train for form in tree.forms})
    vectors = "".join(f"{form} {row % 5} {row % 7}\n" for row, form in enumerate(forms))
    (bench.folder / "vectors").write_text(vectors, encoding="utf-8")
    return {name: partial(_attempt, bench, name) for name in FAMILIES}


def _attempt(bench: Bench, name: str) -> dict[str, Any]:
    (config, changes), model, dev = FAMILIES[name], bench.folder / name, bench.folder / "dev"
    if "pretrained_use" in changes:
        changes = changes | {
            "pretrained": bench.random_encoder(f"{name}-bert", ["the", "."], **SMALL_ENCODER)
        }
    files: dict[str, Any] = {part: bench.folder / part for part in ("train", "dev", "vectors")}
    train = partial(arcsweep.train, config, epochs=2, overrides=SMALL | changes, **files)
    run_epoch = Trainer.run_epoch

    def stop_after_one(trainer: Trainer, *arguments: Any) -> Any:
        if trainer.parameters[0].device.type != bench.device.type:
            raise RuntimeError("It does not train on the device.")
        if trainer.history:
            raise KeyboardInterrupt
        return run_epoch(trainer, *arguments)

    def parsed(device: str, confidence: bool = False) -> list[bytes]:
        arcsweep.parse(model, dev, out := io.BytesIO(), device=device, confidence=confidence)
        return out.getvalue().splitlines()

    with suppress(KeyboardInterrupt), patch.object(Trainer, "run_epoch", stop_after_one):
        train(out=model, device="cuda")
    [_, there] = train(out=model, device="cuda", resume=True)["epochs"]
    [_, here] = train(out=bench.folder / f"{name}-cpu", device="cpu")["epochs"]
    alike = [a == b for a, b in zip(parsed("cuda"), parsed("cpu"), strict=True)]
    parsed("cuda", confidence=True)
    arcsweep.explain(model, dev, out=model / "page.html", sentences=1, device="cuda")
    agreement, ratio = sum(alike) / len(alike), there["loss"] / here["loss"]
    found = {"agreement": agreement, "loss_over_cpu": ratio}
    if agreement < LEAST_AGREEMENT or not 1 / MOST_LOSS_RATIO < ratio < MOST_LOSS_RATIO:
        raise RuntimeError(f"The device differs from the CPU: {found}")
    return found
