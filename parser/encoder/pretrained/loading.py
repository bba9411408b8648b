"""Loading an encoder from a folder, from the hub's cache or else from the hub, and refusing an unfit one."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import torch

from parser.encoder.pretrained.hub import MissingEncoderError, cached_snapshot, fetch_weights, size_on_hub
from parser.errors import InputError

LOADING_ERRORS = (OSError, ValueError, TypeError, ImportError)  # as the library reports a missing part


class EncoderSize(NamedTuple):
    layers: int
    parameters: int


def load_tokenizer(source: str, revision: str | None) -> Any:
    with _loading(source) as transformers:
        tokenizer = _cache_first(partial(_tokenizer, transformers), source, revision)
    if not tokenizer.is_fast:  # only such a one says which word each piece is from
        raise InputError(
            f"`pretrained: {source}` cannot be used: its {type(tokenizer).__name__} is not a fast tokeniser. "
            "Choose a model that has one, such as FacebookAI/xlm-roberta-base."
        )
    return tokenizer


def load_encoder(source: str, revision: str | None, depth: float | None) -> tuple[Any, Any]:
    """Its tokeniser and its model. The weights come last, as they take longest to fetch."""
    settings, tokenizer = encoder_settings(source, revision, depth), load_tokenizer(source, revision)
    with _own_errors(source):
        fetch_weights(source, revision)
    with _loading(source) as transformers, torch.random.fork_rng([]):
        torch.default_generator.manual_seed(0)  # for unused parts that the files lack, such as a pooler
        # Without `use_kernels=False`, it asks the hub for kernels on CUDA
        options = {"config": settings, "dtype": torch.float32, "use_kernels": False}
        model = _cache_first(partial(transformers.AutoModel.from_pretrained, **options), source, revision)
    for tensor in (*model.parameters(), *model.buffers()):
        tensor.data = tensor.data.contiguous()  # those converted from TensorFlow are transposed views
    return tokenizer, model


def encoder_size(source: str, revision: str | None, depth: float | None = None) -> EncoderSize:
    """Without reading its weights."""
    settings = encoder_settings(source, revision, depth)
    with _loading(source) as transformers, torch.device("meta"):
        model = transformers.AutoModel.from_config(settings, trust_remote_code=False)
    return EncoderSize(settings.num_hidden_layers, model.num_parameters())


def encoder_settings(source: str, revision: str | None, depth: float | None = None) -> Any:
    """A `depth` below 1 is a share of the layers."""
    with _loading(source) as transformers:
        settings = _cache_first(transformers.AutoConfig.from_pretrained, source, revision)
        if settings.is_encoder_decoder:
            raise ValueError("It is an encoder with a decoder. Choose a model such as BERT or RoBERTa.")
    if depth is not None:
        layers = max(1, round(depth * settings.num_hidden_layers)) if depth < 1 else int(depth)
        settings.num_hidden_layers = min(settings.num_hidden_layers, layers)
    return settings


def _cache_first(load: Callable[..., Any], source: str, revision: str | None) -> Any:
    """Given a name, the library asks the hub even for what it has cached. Given a folder, it does not."""
    if snapshot := cached_snapshot(source, revision):
        with suppress(*LOADING_ERRORS):  # the cache may hold only some of the files
            return load(str(snapshot), trust_remote_code=False)
        revision = snapshot.name  # so that all files are of one commit
    if not Path(source).is_dir():
        size_on_hub(source, revision)
    return load(source, trust_remote_code=False, revision=revision)


def _tokenizer(transformers: Any, place: str, **options: Any) -> Any:
    tokenizer = transformers.AutoTokenizer.from_pretrained(
        place, add_prefix_space=True, split_special_tokens=True, **options
    )
    if tokenizer.is_fast and len(tokenizer) < 2 * len(tokenizer.all_special_ids):  # hardly any other piece
        raise ValueError(
            "It has no tokeniser files, so every word would be unknown. Add them with the tokeniser's own "
            "`save_pretrained`."
        )
    return tokenizer


@contextmanager
def _loading(source: str) -> Iterator[Any]:
    try:
        import transformers
    except ImportError:
        raise InputError(
            "An encoder needs the extra [transformers]: pip install transformers sentencepiece protobuf"
        ) from None
    with _own_errors(source), _quiet():
        yield transformers


@contextmanager
def _own_errors(source: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except LOADING_ERRORS as error:
        raise MissingEncoderError(f"`pretrained: {source}` cannot be loaded: {error}") from None


@contextmanager
def _quiet() -> Iterator[None]:
    """Loading would list every layer that is left out."""
    from transformers.utils import logging

    level, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(level)
        if bars:
            logging.enable_progress_bar()
