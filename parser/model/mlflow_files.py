"""The files that make a model folder an MLflow model."""

import json
import platform
from collections.abc import Sequence
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, distribution, version
from pathlib import Path

import yaml

from parser.config.schema import Config
from parser.storage import write_atomically

LOADER = "arcsweep._pyfunc"  # stored models name it, so it stays
PINNED = ["mlflow", "numba", "numpy", "safetensors", "torch"]
PARAMETERS = [  # of `predict`, as those of `Parser.parse`
    *({"name": name, "type": "string", "default": "", "shape": None} for name in ("input", "fill")),
    *(
        {"name": name, "type": "boolean", "default": False, "shape": None}
        for name in ("confidence", "keep_annotated")
    ),
]


def write_mlflow_files(folder: Path, configs: Sequence[Config]) -> None:
    """For a model, or for the members of an ensemble. A file that is there stays, since users edit them."""
    python, requirements = platform.python_version(), [_arcsweep()]
    for name in PINNED + ["transformers"] * any(config.pretrained_use != "none" for config in configs):
        with suppress(PackageNotFoundError):  # a single model trains without MLflow
            requirements.append(f"{name}=={version(name).partition('+')[0]}")
    environments = {"conda": "conda.yaml", "virtualenv": "python_env.yaml"}
    documents = {
        "MLmodel": {
            "flavors": {
                "python_function": {"loader_module": LOADER, "python_version": python, "env": environments}
            },
            "signature": {"inputs": None, "outputs": None, "params": json.dumps(PARAMETERS)},
        },
        "python_env.yaml": {
            "python": python,
            "build_dependencies": ["pip"],
            "dependencies": ["-r requirements.txt"],
        },
        "conda.yaml": {
            "channels": ["conda-forge"],
            "dependencies": [f"python={python}", "pip", {"pip": requirements}],
        },
    }
    texts = {name: yaml.safe_dump(document) for name, document in documents.items()}
    for name, text in (texts | {"requirements.txt": "\n".join(requirements) + "\n"}).items():
        if not (folder / name).exists():
            write_atomically(folder / name, text)


def _arcsweep() -> str:
    """From where it was installed. By its name alone, an index could give another package."""
    with suppress(PackageNotFoundError):
        if text := distribution("arcsweep").read_text("direct_url.json"):
            source = json.loads(text)
            if repository := source.get("vcs_info"):
                return f"arcsweep @ {repository['vcs']}+{source['url']}@{repository['commit_id']}"
            return f"arcsweep @ {source['url']}"
    return "# Add the folder, wheel or git address of arcsweep here."
