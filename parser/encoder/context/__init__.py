"""The ways in which a token gets its context."""

from parser.encoder.context.base import Context
from parser.encoder.context.bilstm import BiLSTM
from parser.encoder.context.feed_forward import FeedForward
from parser.encoder.context.transformer import Transformer

CONTEXTS: dict[str, type[Context]] = {  # by the option `encoder`
    "bilstm": BiLSTM,
    "transformer": Transformer,
    "feed-forward": FeedForward,
    "none": Context,
}
