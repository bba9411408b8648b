"""spaCy's parser with its efficiency config, on gold tokens and gold sentences."""

from collections.abc import Callable, Iterator
from typing import Any

from serving import DATA, serve
from spacy import util
from spacy.cli.init_config import init_config
from spacy.schemas import ConfigSchemaTraining
from spacy.tokens import Doc
from spacy.training import Example
from spacy.training.batchers import minibatch_by_words

util.fix_random_seed(0)
nlp = util.load_model_from_config(
    init_config(lang="en", pipeline=["parser"], optimize="efficiency"), auto_fill=True
)
settings = util.registry.resolve(nlp.config.interpolate()["training"], schema=ConfigSchemaTraining)
optimizer = settings["optimizer"]


def examples() -> list[Any]:
    found = []
    for block in DATA.read_text(encoding="utf-8").split("\n\n")[:-1]:
        rows = [line.split("\t") for line in block.split("\n")]
        words, heads = [row[1] for row in rows], [int(row[6]) - 1 for row in rows]
        gold = Doc(
            nlp.vocab,
            words,
            heads=[word if head < 0 else head for word, head in enumerate(heads)],
            deps=["ROOT" if row[7] == "root" else row[7] for row in rows],
        )
        found.append(Example(Doc(nlp.vocab, words, sent_starts=[True] + [False] * (len(words) - 1)), gold))
    return found


def train(batch_words: int | None) -> Callable[[], None]:
    batches = list(
        minibatch_by_words(examples(), batch_words) if batch_words else settings["batcher"](examples())
    )

    def work() -> None:
        for batch in batches:
            nlp.update(batch, drop=settings["dropout"], sgd=optimizer)
            optimizer.step_schedules()

    return work


def parse() -> Callable[[], Iterator[Any]]:
    docs = [example.predicted for example in examples()]

    def tree(doc: Any) -> tuple[list[int], list[str]]:
        return [0 if word.head == word else word.head.i + 1 for word in doc], [
            word.dep_.lower() for word in doc
        ]

    return lambda: map(tree, list(nlp.pipe(docs)))


everything = examples()
nlp.initialize(lambda: everything, sgd=optimizer)
serve(train, parse)
