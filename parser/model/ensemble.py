"""Several models that vote on arcs and relations."""

from collections.abc import Sequence

from parser.data.conllu.sentences import Annotation, Sentence, Words
from parser.decoding.votes import pooled
from parser.encoder.pretrained.inputs import share_frozen_encoders
from parser.model.fillable import COLUMNS, Reason
from parser.model.filling import Guesses, Kept, voted
from parser.model.model import Model
from parser.model.predictor import Opinion, Predictor


class Ensemble(Predictor):
    def __init__(self, members: Sequence[Model], weights: Sequence[float]) -> None:
        self.members, self.weights = members, weights
        self.beam = max(member.beam for member in members)  # which only sets the size of a batch
        self.reads_tags = any(member.reads_tags for member in members)
        self.has_tagger = any(member.has_tagger for member in members)
        self.lightest_first = sorted(range(len(members)), key=weights.__getitem__)
        share_frozen_encoders([member.network.encoder.embeddings.contextual for member in members])

    @property
    def unlearned(self) -> dict[str, Reason]:
        each = [member.unlearned for member in self.members]
        reasons = {column: min(own[column] for own in each) for column in set(COLUMNS).intersection(*each)}
        return reasons | ({"UPOS": Reason.IS_INPUT} if self.reads_tags else {})

    def vote(self, batch: Words, tags: Words | None, with_path: bool) -> Opinion:
        """A column that members always fill is that of the heaviest of them."""
        found = [member.vote(batch, tags, with_path) for member in self.members]
        others: list[Annotation] = [{} for _ in batch]
        for index in self.lightest_first:
            others = [a | b for a, b in zip(others, found[index].others, strict=True)]

        def guess(columns: set[str], kept: Kept) -> Guesses:
            return voted([own.guess(columns, kept) for own in found], self.weights)

        return Opinion(pooled([own.votes for own in found], self.weights), others, guess)

    def scores(self, gold: Sequence[Sentence], predicted: Sequence[Sentence]) -> dict[str, float]:
        return {name: s for member in self.members for name, s in member.scores(gold, predicted).items()}
