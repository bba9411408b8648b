"""The Hugging Face hub and its cache. Its client would wait for minutes where there is no network."""

import logging
import shutil
from contextlib import nullcontext, suppress
from pathlib import Path

from parser.clock import clock
from parser.errors import InputError

PATIENCE = 5  # seconds, for the hub's first answer
SETTINGS, WEIGHTS = "config.json", ("model.safetensors", "pytorch_model.bin")
SPARE_BYTES = 2**30  # that a download leaves free

log = logging.getLogger("arcsweep")


class MissingEncoderError(InputError):
    pass


class OutOfReachError(MissingEncoderError):
    """Its name may be right, but this machine cannot fetch it."""


class UnsuitableEncoderError(InputError):
    """It does not know the treebank's script."""


def cached_snapshot(source: str, revision: str | None) -> Path | None:
    """A hub model's folder in the cache, which is named after its commit."""
    from huggingface_hub import try_to_load_from_cache

    file = None if Path(source).is_dir() else try_to_load_from_cache(source, SETTINGS, revision=revision)
    return Path(file).parent if isinstance(file, str) else None


def size_on_hub(source: str, revision: str | None, file: str = SETTINGS) -> int:
    """In bytes. If the hub lacks the file, its own error is raised."""
    from huggingface_hub import get_hf_file_metadata, hf_hub_url
    from huggingface_hub.errors import HfHubHTTPError

    address = hf_hub_url(source, file, revision=revision)
    try:
        return get_hf_file_metadata(address, timeout=PATIENCE).size or 0
    except Exception as error:  # the types are those of whichever HTTP library it uses
        if isinstance(error, HfHubHTTPError) and error.response.status_code in (401, 404):
            raise
        raise OutOfReachError(
            f"`pretrained: {source}` is not in the cache, and the Hugging Face hub is out of reach "
            f"({type(error).__name__})."
        ) from None


def fetch_weights(source: str, revision: str | None) -> None:
    """Say what is downloaded, once its settings are in the cache. Shards are left to the loader."""
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import EntryNotFoundError
    from huggingface_hub.utils import disable_progress_bars

    snapshot = cached_snapshot(source, revision)
    if snapshot is None or any(any(snapshot.glob(f"{name}*")) for name in WEIGHTS):
        return
    for name in WEIGHTS:
        with suppress(EntryNotFoundError), clock.stopped():
            size, free = size_on_hub(source, snapshot.name, name), shutil.disk_usage(snapshot).free
            if size + SPARE_BYTES > free:
                raise OutOfReachError(
                    f"`pretrained: {source}` takes {size / 1e9:.1f} GB, and the disk of "
                    f"{snapshot.parents[2]} has {free / 1e9:.1f} GB free. Free some, or set HF_HUB_CACHE."
                )
            log.info("Downloading %s (%.1f GB), once, into %s.", source, size / 1e9, snapshot.parents[2])
            with nullcontext() if log.isEnabledFor(logging.INFO) else disable_progress_bars():
                hf_hub_download(source, name, revision=snapshot.name)
                with suppress(EntryNotFoundError):
                    hf_hub_download(source, "README.md", revision=snapshot.name)  # which states its licence
            return
