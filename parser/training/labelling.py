"""A teacher's trees for plain text, made a chunk at a time on whatever machine."""

import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import torch

from parser.data.conllu.reading import sentences_of
from parser.data.conllu.sentences import format_sentences
from parser.data.conllu.tokens import Token, rows_of
from parser.data.plain_text import PlainText
from parser.model.description import DESCRIPTION, ModelFolder
from parser.model.folder import load_predictor
from parser.model.predictor import Predictor, Request

CHUNK_SENTENCES = 250


class Labelling(NamedTuple):
    """The unit of this work, as a `Run` is of training."""

    dataset: str  # the id of its lesson
    chunk: int


@dataclass
class Lesson:
    """A teacher and a text, which travel to the workers as a corpus does."""

    id: str
    teacher: dict[str, bytes]  # the files that it parses with
    text: PlainText
    _loaded: Predictor | None = field(default=None, repr=False)

    @staticmethod
    def files_of(teacher: ModelFolder) -> dict[str, bytes]:
        own = (path for m in teacher.members for path in (m.folder / DESCRIPTION, m.weights, m.vectors))
        files = [teacher.path / DESCRIPTION, *own]
        return {
            path.relative_to(teacher.path).as_posix(): path.read_bytes() for path in files if path.exists()
        }

    @property
    def chunks(self) -> int:
        return -(-len(self.text) // CHUNK_SENTENCES)

    def label(self, chunk: int, device: torch.device) -> str:
        """As CoNLL-U, with every column that the teacher fills."""
        teacher = self._loaded = self._loaded or self._load(device)
        part = PlainText(self.text.lines[chunk * CHUNK_SENTENCES :][:CHUNK_SENTENCES])
        rows = (
            row for words in part for row, _ in (*rows_of(Token(word, [word]) for word in words), ("", False))
        )
        sentences = sentences_of(rows, "the text", stored=True)
        return format_sentences(teacher.parse(sentences, Request(fill=teacher.fillable)))

    def _load(self, device: torch.device) -> Predictor:
        with tempfile.TemporaryDirectory() as folder:
            for name, content in self.teacher.items():
                Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
                Path(folder, name).write_bytes(content)
            return load_predictor(Path(folder), device)
