"""The share of an epoch that further treebanks get."""

import numpy as np
import pytest

from parser.data.dataset import read_dataset
from parser.data.description import Data
from parser.data.lexicon import TREEBANK, UNKNOWN, WORD
from parser.errors import InputError
from tests.support import split_of, tiny_config, tiny_trainer


@pytest.fixture(scope="module")
def dataset(small, other, demo):
    return read_dataset(Data(treebank=small, extra_train=[split_of(other, "train"), split_of(demo, "train")]))


def words_by_treebank(corpus, epoch=1, seed=0, **changes):
    chosen = corpus.epoch_sentences(tiny_config(**changes), epoch, np.random.default_rng(seed))
    rows = corpus.train.features[corpus.train.starts[chosen], TREEBANK]
    return [int(corpus.train.lengths[chosen][rows == row].sum()) for row in corpus.treebank_rows]


def test_an_epoch_has_all_of_the_target_and_each_others_share(dataset):
    corpus = dataset.corpus
    target, first, second = words_by_treebank(corpus)
    assert second > 5 * target
    assert words_by_treebank(corpus, extra_share=3) == pytest.approx([target, first, 3 * target], abs=30)
    assert words_by_treebank(corpus, extra_share=[0, 0.5]) == pytest.approx([target, 0, target / 2], abs=30)
    assert words_by_treebank(corpus, 2, extra_epochs=2) == [target, first, second]
    assert words_by_treebank(corpus, 3, extra_epochs=2) == [target, 0, 0]


def test_training_draws_anew_each_epoch_and_ends_on_the_target_with_no_rise_in_its_rate(dataset, monkeypatch):
    trainer, rates = (
        tiny_trainer(
            dataset.corpus, extra_share=1, extra_epochs=2, schedule="inverse-sqrt", warmup_batches=0
        ),
        [],
    )
    step = trainer.optimizer.step
    monkeypatch.setattr(trainer.optimizer, "step", lambda rate: rates.append(rate) or step(rate))
    for _ in range(3):
        trainer.run_epoch()
    first, second, third = (epoch.train_words for epoch in trainer.history)
    assert first != second and third == dataset.record.words["train"] < first / 2
    assert rates == sorted(rates, reverse=True)


def test_a_word_that_only_an_unread_treebank_has_is_unknown(dataset):
    own = {form.lower() for tree in dataset.train for form in tree.forms}
    word = next(form for tree in dataset.trained_on for form in tree.forms if form.lower() not in own)
    for share in (0, 1):
        lexicon = tiny_trainer(dataset.corpus, extra_share=share).model.lexicon
        assert (lexicon.encode([word])[0, WORD] == UNKNOWN) == (share == 0) and lexicon.encode(["the"])[
            0, WORD
        ]


def test_a_list_needs_a_share_for_each(dataset):
    with pytest.raises(InputError, match="3 numbers, for 2 further"):
        dataset.require_usable(tiny_config(extra_share=[1, 1, 1]))
