"""Sentence encoders: each token in its context."""

from parser.network.encoders.base import Encoder
from parser.network.encoders.bilstm import BiLSTM
from parser.network.encoders.feed_forward import FeedForward
from parser.network.encoders.transformer import Transformer

ENCODERS: dict[str, type[Encoder]] = {
    "bilstm": BiLSTM,
    "transformer": Transformer,
    "feed-forward": FeedForward,
    "none": Encoder,
}
