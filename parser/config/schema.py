"""The one list of options.

The defaults here may change: the shipped configs start from `shipped/basic.yaml`, which pins every value.
"""

import json
import math
import os
import re
from collections.abc import Mapping, Sequence
from decimal import Decimal
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator
from pydantic_core import PydanticCustomError

from parser.config.registry import known_name

EXPONENTIAL = re.compile(r"[0-9]{1,9}(\.[0-9]{0,9})?[eE]\+?[0-9]{1,2}")


def _written_out(value: Any) -> Any:
    """So that `1e3` is a whole number."""
    return f"{Decimal(value):f}" if isinstance(value, str) and EXPONENTIAL.fullmatch(value) else value


Whole = Annotated[int, BeforeValidator(_written_out)]
Activation = Literal["sigmoid", "tanh", "hard-tanh", "relu", "leaky-relu", "prelu", "elu", "gelu"]
Width = Annotated[Whole, Field(ge=1, le=4096)]
OptionalWidth = Annotated[Whole, Field(ge=0, le=4096)]
Layers = Annotated[tuple[Width, ...], Field(min_length=1, max_length=8)]
Rate = Annotated[float, Field(ge=0, lt=1)]
Count = Annotated[Whole, Field(ge=1)]
Position = Count | Annotated[float, Field(gt=0, allow_inf_nan=False)]  # in epochs
Share = Annotated[float, Field(gt=0, lt=1)]
ExtraShare = Annotated[float, Field(ge=0, le=1000)]
Condition = Mapping[str, list[Any]]  # every key has one of the listed values

ExtraMLP = Literal["none", "plain", "residual"]

WITH_TRANSITIONS = {"decoder": ["transition", "both"]}
WITH_GRAPH = {"decoder": ["graph", "both"]}
WITH_LSTM = {"encoder": ["bilstm"]}
WITH_TRANSFORMER = {"encoder": ["transformer"]}
WITH_FEED_FORWARD = {"encoder": ["feed-forward"]}
WITH_WINDOW = {"state": ["window", "window-attention"]}
WITH_SCORING = {"state": ["universal", "stack-buffer", "finished", "sentence", "window-attention"]}
WITH_ATTENTION = {"state": ["average", *WITH_SCORING["state"]]}
WITH_PRE_MLP = {"pre_mlp": ["plain", "residual"]}
WITH_POST_MLP = {"post_mlp": ["plain", "residual"]}
WITH_PLAIN_WINDOW = {"state": ["window"]}
WITH_SELF_ATTENTION = {"self_attention": ["concat", "add-norm"]}
WITH_PARENTS = {"window_parents": list(range(1, 9))}
WITH_TAGGER = {"tags": ["predicted"]}
OPEN_ENDED = ("constant", "inverse-sqrt")  # schedules
MAX_BEAM = 256
WITH_VECTORS = {"vectors": ["frozen", "tuned"]}
WITH_PRETRAINED = {"pretrained_use": ["frozen", "tuned"]}
WITH_DEEP_LSTM = {"lstm_layers": list(range(2, 13))}


class Strict(BaseModel):
    """The base of everything that users write in YAML."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


def option(default: Any, description: str, *when: Condition, section: str = "") -> Any:
    """The option has an effect where any of `when` holds. `section` starts a group in exports and docs."""
    extra: dict[str, Any] = {"when": list(when) or [{}], "section": section}
    return Field(default, description=description, json_schema_extra=extra)


def _unambiguous_depth(depth: Any) -> Any:
    if str(depth) == "1.0":
        raise ValueError("1.0 could be a share or a number: give null for all layers, or 1 for the first")
    return depth


def _absolute_if_folder(source: str) -> str:
    """So that workers, and later commands, find it from any working folder."""
    path = Path(source).expanduser()
    return str(path.absolute()) if os.path.isdir(path) else source  # noqa: PTH112 (Path's can raise)


class Config(Strict):
    word_dim: Width = option(
        100,
        "Width of the learned word embeddings",
        {"vectors": ["auto", "none"]},
        {"words_beside_vectors": [True]},
        section="Words",
    )
    affix_dim: OptionalWidth = option(50, "Width of the prefix and of the suffix embedding; 0 for none")
    shape_dim: OptionalWidth = option(16, "Width of the word-shape embedding; 0 for none")
    characters: Literal["none", "lstm", "convolution"] = option(
        "none", "An encoder of each word's characters"
    )
    character_dim: Width = option(64, "Width of its output", {"characters": ["lstm", "convolution"]})
    vectors: Literal["auto", "none", "frozen", "tuned"] = option(
        "auto", "Use of the vectors from --vectors and --text; auto is frozen if there are any"
    )
    words_beside_vectors: bool = option(True, "Keep the learned word embeddings too", WITH_VECTORS)
    keep_vectors: Annotated[Whole, Field(ge=0)] = option(
        100_000, "Keep this many first vectors, besides those of train and dev words", WITH_VECTORS
    )

    pretrained_use: Literal["none", "frozen", "tuned"] = option(
        "none", "Use of a Hugging Face encoder, beside the embeddings", section="Pretrained encoder"
    )
    pretrained: Annotated[str, Field(min_length=1), AfterValidator(_absolute_if_folder)] = option(
        "FacebookAI/xlm-roberta-base", "Its name on the hub, or its folder", WITH_PRETRAINED
    )
    pretrained_revision: Annotated[str, Field(min_length=1)] | None = option(
        None, "Its commit, tag or branch on the hub; null for the latest", WITH_PRETRAINED
    )
    pretrained_depth: Annotated[Count | Share | None, BeforeValidator(_unambiguous_depth)] = option(
        None,
        "Run only its first layers: their share, below 1, or their number; null for all",
        WITH_PRETRAINED,
    )
    pretrained_mix: Count = option(4, "Average the last so many of those layers", WITH_PRETRAINED)
    pretrained_precision: Literal["float32", "16-bit"] = option(
        "float32", "Of its matrix products, wherever it is not being tuned", WITH_PRETRAINED
    )
    pretrained_lr: Annotated[float, Field(gt=0)] = option(
        2e-5, "Its peak learning rate", {"pretrained_use": ["tuned"]}
    )

    tags: Literal["none", "predicted", "gold"] = option(
        "none", "The UPOS that the parser reads: its own tagger's, or the input's", section="Tags"
    )
    tag_dim: Width = option(32, "Width of the parser's tag embeddings", {"tags": ["predicted", "gold"]})
    tagger_window: Annotated[Whole, Field(ge=0, le=8)] = option(
        2, "Words that it reads on each side", WITH_TAGGER
    )
    tagger_history: Annotated[Whole, Field(ge=0, le=8)] = option(2, "Earlier tags that it reads", WITH_TAGGER)
    tagger_word_dim: Width = option(48, "Width of its word embeddings; affixes get half", WITH_TAGGER)
    tagger_dim: Width = option(128, "Its hidden width", WITH_TAGGER)
    tagger_dropout: Rate = option(0.25, "Dropout on its input and its hidden layer", WITH_TAGGER)
    tagger_epochs: Count = option(6, "Its passes over the training data", WITH_TAGGER)
    tagger_folds: Annotated[Whole, Field(ge=2, le=20)] = option(
        4, "Parts of train, each tagged for the parser by a tagger trained on the others", WITH_TAGGER
    )

    decoder: Literal["transition", "graph", "both"] = option(
        "transition", "Transitions, a spanning tree of biaffine scores, or both together", section="Decoder"
    )
    arc_dim: Width = option(192, "Width of the vectors that score an arc", WITH_GRAPH)
    relation_dim: Annotated[Whole, Field(ge=1, le=512)] = option(
        48, "Width of those that score its relation", WITH_GRAPH
    )

    system: Literal["arc-hybrid", "arc-standard"] = option(
        "arc-hybrid", "The transition system", WITH_TRANSITIONS, section="Transitions and search"
    )
    swap: bool = option(
        True, "Allow SWAP; without it, training trees are made projective by lifting", WITH_TRANSITIONS
    )
    beam: Annotated[Whole, Field(ge=1, le=MAX_BEAM)] = option(
        1, "Hypotheses kept while parsing; 1 is greedy", WITH_TRANSITIONS
    )
    error_states: bool = option(
        False, "Learn to recognise the states one wrong step off the gold path", WITH_TRANSITIONS
    )

    encoder: Literal["bilstm", "transformer", "feed-forward", "none"] = option(
        "bilstm", "How tokens get their context", section="Encoder"
    )
    lstm_layers: Annotated[Whole, Field(ge=1, le=12)] = option(2, "BiLSTM depth", WITH_LSTM)
    lstm_dim: Width = option(125, "Width of each LSTM direction", WITH_LSTM)
    lstm_dropout: Rate = option(0.33, "Dropout between LSTM layers", WITH_DEEP_LSTM)
    lstm_residual: bool = option(
        False, "Layers after the first add their input to their output", WITH_DEEP_LSTM
    )
    variational_dropout: bool = option(False, "lstm_dropout has one mask for a sentence", WITH_DEEP_LSTM)
    transformer_layers: Annotated[Whole, Field(ge=1, le=48)] = option(
        4, "Transformer depth", WITH_TRANSFORMER
    )
    transformer_heads: Annotated[Whole, Field(ge=1, le=64)] = option(
        6, "Heads in a Transformer layer", WITH_TRANSFORMER
    )
    transformer_dim: Width = option(144, "Transformer width", WITH_TRANSFORMER)
    transformer_dropout: Rate = option(0.1, "Dropout on each block's output", WITH_TRANSFORMER)
    transformer_warmup: Annotated[Whole, Field(ge=0)] = option(
        100, "The least warmup_batches for a Transformer", WITH_TRANSFORMER
    )
    feed_forward_dim: Width = option(128, "Width of the feed-forward encoder", WITH_FEED_FORWARD)
    feed_forward_dropout: Rate = option(0.1, "Dropout in the feed-forward encoder", WITH_FEED_FORWARD)
    reduction_dim: OptionalWidth = option(0, "Reduce the encoder's output to this width; 0 for no reduction")
    pre_mlp: ExtraMLP = option("none", "An MLP on each token before the decoder")
    pre_mlp_dim: Width = option(512, "Hidden width of pre_mlp", WITH_PRE_MLP)
    pre_mlp_activation: Activation = option("relu", "Activation of pre_mlp", WITH_PRE_MLP)

    state: Annotated[str, known_name("state")] = option(
        "window", "How a parser state becomes a vector", WITH_TRANSITIONS, section="State"
    )
    window_stack: Annotated[Whole, Field(ge=1, le=16)] = option(3, "Stack words in the window", WITH_WINDOW)
    window_buffer: Annotated[Whole, Field(ge=1, le=16)] = option(1, "Buffer words in the window", WITH_WINDOW)
    window_parents: Annotated[Whole, Field(ge=0, le=8)] = option(
        0, "Top stack words whose children are in the window; in arc-hybrid, b0's are then too", WITH_WINDOW
    )
    window_children: Annotated[Whole, Field(ge=1, le=8)] = option(
        1, "A parent's outermost children on each side", WITH_PARENTS
    )
    window_grandchildren: bool = option(False, "Also the outermost child's outermost child", WITH_PARENTS)
    self_attention: Literal["none", "concat", "add-norm"] = option(
        "none", "Self-attention over the window, concatenated, or added and normalised", WITH_PLAIN_WINDOW
    )
    self_attention_heads: Annotated[Whole, Field(ge=1, le=64)] = option(2, "Its heads", WITH_SELF_ATTENTION)
    self_attention_dim: Width = option(48, "Width of its features", WITH_SELF_ATTENTION)
    scoring: Annotated[str, known_name("scoring")] = option(
        "concat", "Attention scoring function", WITH_SCORING
    )
    scoring_dim: Width = option(64, "Hidden width of concat scoring", {"scoring": ["concat"]})
    attention_weights: Literal["softmax", "sigmoid"] = option(
        "softmax", "How scores become weights", WITH_SCORING
    )
    projection_dim: OptionalWidth = option(
        0, "Project queries, keys and values to this width; 0 leaves them unchanged", WITH_ATTENTION
    )
    positions: Literal[
        "none", "sinusoidal", "sinusoidal-norm", "sinusoidal-dropout-norm", "learned-concat", "learned-add"
    ] = option("learned-add", "Encoding of a word's position in the structure attended to", WITH_ATTENTION)
    position_dim: Width = option(64, "Width of concatenated positions", {"positions": ["learned-concat"]})
    max_position: Width = option(
        32, "Later positions share this one's embedding", {"positions": ["learned-concat", "learned-add"]}
    )
    position_dropout: Rate = option(
        0.1, "Dropout before the layer norm", {"positions": ["sinusoidal-dropout-norm"]}
    )
    post_mlp: ExtraMLP = option("none", "An MLP on the state's vector", WITH_TRANSITIONS)
    post_mlp_dim: Width = option(512, "Hidden width of post_mlp", WITH_POST_MLP)
    post_mlp_activation: Activation = option("relu", "Activation of post_mlp", WITH_POST_MLP)

    mlp_layers: Layers = option(
        (200,), "Hidden widths of the transition MLP", WITH_TRANSITIONS, section="Output"
    )
    mlp_activation: Activation = option("relu", "Activation of the transition MLP, and of the graph's")
    mlp_dropout: Rate = option(0.25, "Dropout after each of their hidden layers")
    mlp_norm: bool = option(True, "Layer norm before each activation, so that units do not die or saturate")
    label_mlp_layers: Layers | None = option(
        None, "As mlp_layers, for the label MLP; null for the same", WITH_TRANSITIONS
    )
    label_mlp_activation: Activation | None = option(
        None, "As mlp_activation; null for the same", WITH_TRANSITIONS
    )
    label_mlp_dropout: Rate | None = option(None, "As mlp_dropout; null for the same", WITH_TRANSITIONS)

    loss: Literal["cross-entropy", "margin"] = option(
        "cross-entropy", "Loss of a state", WITH_TRANSITIONS, section="Loss"
    )
    margin: Annotated[float, Field(gt=0)] = option(
        1.0, "Margin of the margin loss and of exploration", {"loss": ["margin"]}, {"exploration": [True]}
    )
    min_violations: Annotated[Whole, Field(ge=0)] = option(
        0,
        "Update only once this many states broke the margin",
        {"loss": ["margin"], "decoder": ["transition"]},
    )
    upos_loss: Annotated[float, Field(ge=0)] = option(
        0.0, "Weight of a second loss, for predicting UPOS from the encoder", {"tags": ["none", "predicted"]}
    )
    head_loss: Annotated[float, Field(ge=0)] = option(
        0.0, "Weight of another, for each word picking its head from the encoder"
    )
    morphology_loss: Annotated[float, Field(ge=0)] = option(
        0.0, "Weight of another, for predicting XPOS and FEATS where train has them"
    )
    lemma_loss: Annotated[float, Field(ge=0)] = option(
        0.0, "Weight of another, for predicting lemmas where train has them"
    )
    exploration: bool = option(
        True, "Follow the model's mistakes in training", {"system": ["arc-hybrid"], "error_states": [False]}
    )
    exploration_start: Count = option(2, "First epoch that explores", {"exploration": [True]})
    exploration_probability: Annotated[float, Field(ge=0, le=1)] = option(
        0.1, "Chance to follow a wrong action that is within the margin", {"exploration": [True]}
    )

    token_dropout: Rate = option(0.0, "Chance to read a word as unknown", section="Regularisation")
    unknown_alpha: Annotated[float, Field(ge=0)] = option(
        1.0, "A word seen n times is read as unknown with chance alpha / (alpha + n)"
    )
    affix_dropout: Rate = option(0.0, "Chance to read each prefix and suffix as unknown")
    grafting: Annotated[float, Field(ge=0, le=1)] = option(
        0.0, "Chance, each epoch, that a phrase gives way to a like one from elsewhere in train"
    )
    embedding_dropout: Rate = option(0.25, "Dropout on the encoder's input")
    encoder_dropout: Rate = option(0.0, "Dropout on the encoder's output")
    weight_decay: Annotated[float, Field(ge=0)] = option(0.0, "Decoupled decay of trainable matrices")
    epoch_decay: Annotated[float, Field(ge=0, le=1)] = option(
        0.0, "More decay, as its sum over an epoch at the peak rate, so that it suits any size of treebank"
    )
    averaging: Annotated[float, Field(ge=0)] = option(
        0.0, "Score and save a moving average of the weights, over about so many epochs; 0 for none"
    )
    clipping: Literal["norm", "value", "none"] = option("norm", "How gradients are clipped")
    clip_at: Annotated[float, Field(gt=0)] = option(
        5.0, "Largest gradient norm or value", {"clipping": ["norm", "value"]}
    )

    extra_share: ExtraShare | Annotated[tuple[ExtraShare, ...], Field(min_length=1)] | None = option(
        None,
        "An epoch's words from each --extra-train, as a multiple of train's: one number, or one for each; "
        "null for all",
        section="Further treebanks",
    )
    extra_epochs: Count | None = option(None, "Later epochs train on the target alone; null for never")

    epochs: Count | None = option(
        30,
        "Most passes over the training data; null to train until dev levels off",
        section="Optimisation",
    )
    patience: Count | None = option(
        10,
        "Stop before `epochs` after so many with no better dev score, once past a slow start; null for never",
    )
    dev_scoring: Literal["every-epoch", "by-size"] = option(
        "every-epoch", "With by-size, a dev of over half train's size is scored every 2 to 4 epochs"
    )
    lr: Annotated[float, Field(gt=0)] = option(0.004, "Adam's peak learning rate")
    schedule: Literal["constant", "inverse-sqrt", "linear", "cosine"] = option(
        "linear",
        "How the rate falls. The last two reach 0 after `epochs`, and the others can be stopped anywhere",
    )
    warmup_batches: Annotated[Whole, Field(ge=0)] = option(
        50, "Batches over which the rate first rises from 0"
    )
    beta2: Rate = option(0.99, "Adam's decay of squared gradients")
    batch_words: Count = option(300, "Most words in a batch, padding included")
    batch_sentences: Count | None = option(None, "Most sentences in a batch; null for no limit")
    precision: Literal["float32", "bfloat16"] = option(
        "float32", "Of matrix products in training, on hardware where bfloat16 is faster"
    )

    @model_validator(mode="after")
    def _options_fit_together(self) -> Self:
        if reason := conflict_in(vars(self)):
            raise PydanticCustomError("conflict", "{reason}", {"reason": reason})
        return self

    @property
    def warmup(self) -> int:
        """The batches over which the learning rate rises."""
        return max(self.warmup_batches, self.transformer_warmup * (self.encoder == "transformer"))

    @property
    def is_open_ended(self) -> bool:
        """Whether its rate ignores `epochs`, so that it can be stopped anywhere."""
        return self.schedule in OPEN_ENDED

    @property
    def encoder_name(self) -> str | None:
        """Of the pretrained encoder that it reads."""
        return None if self.pretrained_use == "none" else self.pretrained

    def extra_shares(self, treebanks: int) -> list[float]:
        """For each of so many further treebanks."""
        if isinstance(self.extra_share, tuple):
            return list(self.extra_share)
        return [math.inf if self.extra_share is None else self.extra_share] * treebanks

    def identity(self) -> str:
        """Equal for configs that train alike."""
        values = self.applicable()
        for key in [key for key in values if key.startswith("label_mlp_") and values[key] is None]:
            values[key] = values[key.removeprefix("label_")]
        return json.dumps(values)

    def applicable(self) -> dict[str, Any]:
        """The options that have an effect on this config, as JSON values."""
        values = self.model_dump(mode="json")
        return {key: value for key, value in values.items() if applies(key, values)}


def tags_read_by(configs: Sequence[Config]) -> str:
    """By a model, or by the member of an ensemble that reads the most."""
    return max((config.tags for config in configs), key=["none", "predicted", "gold"].index)


def conflict_in(values: Mapping[str, Any]) -> str | None:
    """Why options that are each valid cannot work together."""
    state = values["state"]
    if values["scoring"] == "learned" and state != "universal" and state in WITH_SCORING["state"]:
        return f"`scoring: learned` ignores the query, so it needs `state: universal`, not `{state}`"
    if values["error_states"] and values["loss"] == "margin":
        return "`error_states` drain probability, so they need `loss: cross-entropy`, not `margin`"
    if values["epochs"] is None and values["schedule"] not in OPEN_ENDED:
        return f"`schedule: {values['schedule']}` needs a number of `epochs` to fall over"
    return None


@cache
def conditions_of(key: str) -> list[Condition]:
    """The option has an effect where any one holds."""
    return _extra(key)["when"]


def section_started_by(key: str) -> str:
    return _extra(key)["section"]


def applies(key: str, values: Mapping[str, Any]) -> bool:
    """Whether option `key` has an effect, given the other options' values."""
    return any(holds(condition, values) for condition in conditions_of(key))


def holds(condition: Condition, values: Mapping[str, Any]) -> bool:
    return all(values[key] in allowed and applies(key, values) for key, allowed in condition.items())


def _extra(key: str) -> Any:
    return Config.model_fields[key].json_schema_extra
