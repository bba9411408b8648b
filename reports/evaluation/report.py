"""The page of `eval --report`: scores by relation, the commonest confusions, and wrong trees against gold."""

from collections.abc import Sequence
from pathlib import Path

from parser.data.conllu.sentences import Sentence
from parser.evaluation import scores
from reports.rendering.pages import TEMPLATES
from reports.rendering.tables import Cell, Table
from reports.rendering.trees import Drawing

MOST_CONFUSIONS, MOST_DRAWN, LONGEST_DRAWN = 30, 40, 60


def errors_page(gold: Sequence[Sentence], predicted: Sequence[Sentence]) -> str:
    marks = [(~scores.right_words([a], [b])).tolist() for a, b in zip(gold, predicted, strict=True)]
    wrong = [index for index, own in enumerate(marks) if any(own)]
    short = [index for index in wrong if len(gold[index]) <= LONGEST_DRAWN]
    drawn = short[:: -(-len(short) // MOST_DRAWN) or 1]
    return TEMPLATES.get_template("errors.html").render(
        names=[Path(trees[0].source).name for trees in (predicted, gold)],
        scores=scores.evaluate(gold, predicted),
        columns=scores.column_scores(gold, predicted),
        relations=_relations(gold, predicted),
        confusions=_confusions(gold, predicted),
        wrong=len(wrong),
        longest=LONGEST_DRAWN,
        pairs=[(i + 1, Drawing.of(gold[i], marks[i]), Drawing.of(predicted[i], marks[i])) for i in drawn],
    )


def _relations(gold: Sequence[Sentence], predicted: Sequence[Sentence]) -> Table:
    counts = sorted(
        scores.counts_by_relation(gold, predicted).items(), key=lambda item: (-item[1].gold, item[0])
    )
    rows: list[list[Cell]] = [
        [name, own.gold, own.predicted, own.precision, own.recall, own.f1] for name, own in counts
    ]
    caption = "A word counts as right if its head and its relation both are. Subtypes are ignored."
    return Table("relations", caption, ["Relation", "Gold", "Predicted", "Precision", "Recall", "F1"], rows)


def _confusions(gold: Sequence[Sentence], predicted: Sequence[Sentence]) -> Table:
    rows: list[list[Cell]] = [
        [truth, guess, "right" if head else "wrong", words]
        for (truth, guess, head), words in scores.confusions(gold, predicted).most_common(MOST_CONFUSIONS)
    ]
    return Table("confusions", "The commonest errors.", ["Gold", "Predicted", "Head", "Words"], rows)
