"""The network that a config describes: one encoder, its heads, and perhaps a tagger.

This is the one place that hands each part its options.
"""

from collections.abc import Callable, Iterator

import numpy as np
from torch import Tensor, nn

from parser.config.schema import Config
from parser.data.analyses import LEMMA_RULES
from parser.data.lexicon import MORPH_FEATURES, Lexicon
from parser.decoding.votes import Labels
from parser.encoder.context import CONTEXTS
from parser.encoder.embeddings import EmbeddingOptions, Embeddings
from parser.encoder.encoder import Encoder
from parser.encoder.pretrained.frozen import PretrainedOptions
from parser.encoder.pretrained.inputs import PRETRAINED_USES
from parser.heads.auxiliary import ArcHead, LemmaHead, MorphologyHead, UposHead
from parser.heads.graph import GraphHead, GraphOptions
from parser.heads.head import Decoder, Head
from parser.heads.joint import JointHead
from parser.heads.transition.classifier.classifier import Classifier, ExtraLayerOptions
from parser.heads.transition.classifier.output import OutputOptions
from parser.heads.transition.classifier.state_encoders import StateOptions
from parser.heads.transition.head import TransitionHead, TransitionOptions
from parser.heads.transition.systems.states import Actions
from parser.tagging.tagger import Tagger, TaggerOptions

STORED_PREFIXES = {  # what the names of these parts' weights begin with in stored files
    "encoder.embeddings.": "embeddings.",
    "encoder.context.": "encoder.",
    "heads.transition.classifier.": "",
    "heads.upos.linear.": "auxiliary.upos.",
    "heads.arcs.linear.": "auxiliary.arcs.",
    "heads.morphology.linear.": "auxiliary.traits.",
}


def _transition_head(config: Config, lexicon: Lexicon, width: int) -> TransitionHead:
    actions = Actions(len(lexicon.deprels), len(lexicon.roots), config.error_states)
    parts = StateOptions.of(config), OutputOptions.of(config), ExtraLayerOptions.of(config)
    return TransitionHead(TransitionOptions.of(config), Classifier(*parts, actions, width), lexicon.deprels)


def _graph_head(config: Config, lexicon: Lexicon, width: int) -> GraphHead:
    return GraphHead(GraphOptions.of(config), Labels(lexicon.deprels, len(lexicon.roots)), width)


def _joint_head(config: Config, lexicon: Lexicon, width: int) -> JointHead:
    return JointHead(_transition_head(config, lexicon, width), _graph_head(config, lexicon, width))


def _upos_head(config: Config, lexicon: Lexicon, width: int) -> Head | None:
    wanted = config.upos_loss and config.tags != "gold"
    return UposHead(config.upos_loss, lexicon.entries["tags"], width) if wanted else None


def _arc_head(config: Config, lexicon: Lexicon, width: int) -> Head | None:
    return ArcHead(config.head_loss, width) if config.head_loss else None


def _morphology_head(config: Config, lexicon: Lexicon, width: int) -> Head | None:
    features = lexicon.entries[MORPH_FEATURES] if config.morphology_loss else []
    return MorphologyHead(config.morphology_loss, features, width) if features else None


def _lemma_head(config: Config, lexicon: Lexicon, width: int) -> Head | None:
    rules = len(lexicon.entries.get(LEMMA_RULES, [])) if config.lemma_loss else 0
    return LemmaHead(config.lemma_loss, rules, width) if rules else None


DECODERS: dict[str, Callable[[Config, Lexicon, int], Decoder]] = {
    "transition": _transition_head,
    "graph": _graph_head,
    "both": _joint_head,
}
# Each makes its head for an encoder of some width, if the config asks for it. A new one goes last, so that
# a seed gives the others the weights that it gave before.
HEADS: dict[str, Callable[[Config, Lexicon, int], Head | None]] = {
    "upos": _upos_head,
    "arcs": _arc_head,
    "morphology": _morphology_head,
    "lemma": _lemma_head,
}


class Network(nn.Module):
    def __init__(
        self, config: Config, lexicon: Lexicon, vectors: np.ndarray | None, tuned_rows: np.ndarray
    ) -> None:
        super().__init__()
        self.encoder = _encoder(config, lexicon, vectors, tuned_rows)
        makers = {config.decoder: DECODERS[config.decoder], **HEADS}
        made = {name: make(config, lexicon, self.encoder.width) for name, make in makers.items()}
        self.heads = nn.ModuleDict({name: head for name, head in made.items() if head is not None})
        self.tagger = None
        if config.tags == "predicted":  # it is trained beforehand, and only stored and moved with the rest
            self.tagger = Tagger(TaggerOptions.of(config), lexicon, vectors).requires_grad_(False)

    @property
    def decoder(self) -> Decoder:
        return next(head for head in self.each_head() if isinstance(head, Decoder))

    def each_head(self) -> Iterator[Head]:
        return iter(self.heads.values())  # type: ignore[arg-type]

    def stored_weights(self) -> dict[str, Tensor]:
        """Copies on the CPU. On CUDA an LSTM's weights share one buffer, which safetensors refuses."""
        return {stored_name(name): tensor.to("cpu", copy=True) for name, tensor in self.state_dict().items()}

    def load_stored_weights(self, weights: dict[str, Tensor]) -> None:
        own_names = {stored_name(name): name for name in self.state_dict()}
        self.load_state_dict({own_names.get(name, name): tensor for name, tensor in weights.items()})


def stored_name(name: str) -> str:
    for own, stored in STORED_PREFIXES.items():
        if name.startswith(own):
            return stored + name.removeprefix(own)
    return name


def _encoder(config: Config, lexicon: Lexicon, vectors: np.ndarray | None, tuned_rows: np.ndarray) -> Encoder:
    pretrained = None
    if config.pretrained_use != "none":
        use = PRETRAINED_USES[config.pretrained_use]
        pretrained = use(PretrainedOptions.of(config), lexicon.leading_spaces)
    embeddings = Embeddings(EmbeddingOptions.of(config), lexicon, vectors, tuned_rows, pretrained)
    context = CONTEXTS[config.encoder]
    return Encoder(embeddings, context(context.takes.of(config), embeddings.width), config.encoder_dropout)
