"""Trains, resumes, parses and explains on the imitation device. test_devices.py runs it as a process."""

import io
import json
import sys
from contextlib import suppress
from pathlib import Path

import pytest
import torch

import arcsweep
import parser.devices
from benchmarks.imitation import DEVICE, counts, imitation
from parser.training.trainer import Trainer

folder, families = Path(sys.argv[1]), json.loads(sys.argv[2])
dev = folder / "dev.conllu"
parser.devices.choose_device = lambda name: torch.device("cpu") if name == "cpu" else DEVICE
torch.cuda.is_bf16_supported = lambda **_: False
run_epoch = Trainer.run_epoch


def stop_after_one(trainer, *arguments):
    if trainer.history:
        raise KeyboardInterrupt
    return run_epoch(trainer, *arguments)


def parsed(model, device):
    out = io.BytesIO()
    arcsweep.parse(model, dev, out, device=device)
    return out.getvalue().splitlines()


def attempt(model, config, changes):
    options = {"out": model, "device": "cuda", "epochs": 2, "overrides": changes}
    options |= {"train": folder / "train.conllu", "dev": dev, "vectors": folder / "v.vec"}
    Trainer.run_epoch = stop_after_one
    with suppress(KeyboardInterrupt):
        arcsweep.train(config, **options)
    Trainer.run_epoch = run_epoch
    epochs = len(arcsweep.train(config, resume=True, **options)["epochs"])
    counts.clear()
    there, here = parsed(model, "cuda"), parsed(model, "cpu")
    operations = counts["operations"]
    arcsweep.parse(model, dev, io.BytesIO(), device="cuda", confidence=True)
    arcsweep.explain(model, dev, out=model / "page.html", sentences=1, device="cuda")
    agreement = sum(a == b for a, b in zip(there, here, strict=True)) / len(here)
    return {"epochs": epochs, "operations": operations, "agreement": agreement}


with imitation():
    with pytest.raises(RuntimeError, match="same device"):
        torch.ones(2, device=DEVICE) + torch.ones(2)
    with pytest.raises(TypeError, match="no NumPy array"):
        torch.ones(2, device=DEVICE).numpy()
    (folder / "v.vec").write_text("the 1 2\ncook 3 4\n")
    print(json.dumps({name: attempt(folder / name, *family) for name, family in families.items()}))
