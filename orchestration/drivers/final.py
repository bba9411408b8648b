"""Retraining one config on several seeds and scoring the test set. Nothing else reads a test split."""

import io
import logging
import os
import uuid
from contextlib import suppress
from pathlib import Path

import torch

from orchestration.drivers.driver import OnChange
from orchestration.drivers.members import Members, descriptions_of
from orchestration.drivers.teaching import taught
from orchestration.execution.resources import Resources
from orchestration.results.final_scores import FinalScores, final_scores
from orchestration.results.model_card import write_card
from orchestration.results.model_folder import join_trained, write_model
from orchestration.store.about import About
from orchestration.store.final_ledger import FinalLedger, FinalRecord, SeedCounts, SeedResult, list_final
from orchestration.store.records import State, Trial
from orchestration.store.scored_configs import Use, count_uses
from orchestration.tracking.experiment import user_name
from orchestration.tracking.final_view import FinalTracker, uses_in_mlflow
from parser.checksums import is_intact_file
from parser.data.conllu.reading import read_trees
from parser.data.conllu.sentences import Sentence, format_sentences
from parser.data.conllu.tokens import raw_text
from parser.data.dataset import Dataset
from parser.errors import InputError
from parser.evaluation.alignment import aligned_scores
from parser.evaluation.history import as_one_epoch
from parser.evaluation.scores import evaluate
from parser.model.description import Description, ModelFolder, tokenizer_in
from parser.model.dev_votes import DEV_VOTES
from parser.model.folder import load_predictor
from parser.model.joining import Joined
from parser.model.predictor import Request
from parser.model.size import require_disk, require_room
from parser.storage import require_unused, write_atomically
from parser.text.tokenizer import Tokenizer
from parser.text.training import TOKENIZER, train_tokenizer
from parser.training.recipe import MEMBER_SEEDS, Recipe

IN_THE_WAY = "Choose another --out, or add --resume to finish it."

log = logging.getLogger("arcsweep")


class Final(Members):
    """For each seed, it trains one model or the members of an ensemble, and scores the test set."""

    ledger: FinalLedger

    def __init__(
        self,
        ledger: FinalLedger,
        seeds: list[int],
        dataset: Dataset,
        descriptions: list[Description],
        test: list[Sentence],
        workspace: Path,
        device: torch.device,
        on_change: OnChange,
    ) -> None:
        self.dataset, self.test, self.workspace, self.device = dataset, test, workspace, device
        self.groups = {seed: ledger.read_group(seed) for seed in seeds}
        self.is_counted = bool(ledger.record.seeds)  # as a use of the test set
        trials = [trial for group in self.groups.values() for trial in group]
        super().__init__(ledger, FinalTracker(ledger, workspace), trials, dataset, descriptions, on_change)
        for seed in seeds:
            self._restore(seed)

    def end(self, trial: Trial, state: State, failure: str | None = None) -> None:
        trial.state, seed = state, trial.ensemble_seed or trial.seed
        if self._is_trained(seed):
            self._conclude(seed)  # first, so that the trial's end reaches MLflow with its scores
        super().end(trial, state, failure)

    def count_uses(self) -> int:
        record = self.ledger.record
        new = [] if self.is_counted else [Use.of(record.configs, record.data.checksums)]
        return max(1, count_uses(self.workspace, record.data.checksums["test"], new, uses_in_mlflow))

    def _is_trained(self, seed: int) -> bool:
        return all(trial.state == "complete" for trial in self.groups[seed])

    def _restore(self, seed: int) -> None:
        """Write whatever the seed's folder lacks that needs no training."""
        ledger, record, model = self.ledger, self.ledger.record, self.ledger.model(seed)
        if not self._is_trained(seed):
            if record.seeds.pop(seed, None):
                ledger.save()
        elif seed not in record.seeds:
            self._conclude(seed)
        else:
            if not self._is_whole(model):
                self._write_model(seed, record.seeds[seed].test)
            if predictions := self._stored_predictions(seed):
                ledger.write_counts(seed, SeedCounts.of(self.test, predictions))
            else:
                log.warning("%s is damaged or missing, and is written again.", ledger.test_predictions(seed))
                self._score(seed)
            record.seeds[seed].from_text = record.seeds[seed].from_text or self._score_from_text(seed)
            ledger.save()

    def _is_whole(self, model: Path) -> bool:
        with suppress(InputError):
            ModelFolder.read(model)
            return is_intact_file(model / DEV_VOTES) and tokenizer_in(model) == tokenizer_in(
                self.ledger.folder
            )
        return False

    def _conclude(self, seed: int) -> None:
        joined, group = self._write_model(seed), self.groups[seed]
        self.count_uses()  # before the score exists, so that no crash hides a look at the test set
        test = self._score(seed)
        about, model = self._about(joined, test), self.ledger.model(seed)
        about = (About.stored(model) or about).model_copy(update={"scores": about.scores})
        write_card(model, self.ledger.record.configs, about)
        histories = [trial.history for trial in group]
        self.ledger.record.seeds[seed] = SeedResult(
            test=test,
            history=[as_one_epoch(histories, joined.las, joined.uas)] if group[1:] else histories[0],
            from_text=self._score_from_text(seed),
            weights=joined.weights if group[1:] else None,
        )
        self.ledger.save()

    def _write_model(self, seed: int, test: dict[str, float] | None = None) -> Joined:
        """A seed that is scored already keeps the weights that it was scored with."""
        folder, recipe = self.ledger.model(seed), self.ledger.record.recipe
        if test:
            weights = self.ledger.record.seeds[seed].weights
            with suppress(InputError):
                weights = ModelFolder.read(folder).weights
            recipe = recipe.model_copy(update={"weights": weights})
        trained = list(map(self.ledger.model_of, self.groups[seed]))
        members, joined = join_trained(trained, recipe, self.dataset, self.device)
        write_model(
            folder,
            members,
            joined,
            tokenizer_in(self.ledger.folder),
            self._about(joined, test),
            self.dataset.dev,
        )
        return joined

    def _about(self, joined: Joined, test: dict[str, float] | None) -> About:
        scores = {"dev": {"uas": joined.uas, "las": joined.las}}
        scores |= {"test": {metric: test[metric] for metric in ("uas", "las", "clas")}} if test else {}
        return About.now([self.dataset.record]).model_copy(update={"scores": scores})

    def _stored_predictions(self, seed: int) -> list[Sentence] | None:
        with suppress(InputError, FileNotFoundError):
            evaluate(self.test, predictions := read_trees(self.ledger.test_predictions(seed), stored=True))
            return predictions
        return None

    def _score(self, seed: int) -> dict[str, float]:
        """Parse the test set with the saved model. The gold enhanced graph would contradict the new heads."""
        model = load_predictor(self.ledger.model(seed), self.device)
        predictions = [tree.without_enhanced_graph() for tree in model.parse(self.test)]
        write_atomically(self.ledger.test_predictions(seed), format_sentences(predictions))
        self.ledger.write_counts(seed, SeedCounts.of(self.test, predictions))
        return model.scores(self.test, predictions)

    def _score_from_text(self, seed: int) -> dict[str, float] | None:
        """With every column that the model can fill. None without a tokeniser."""
        if not ((folder := self.ledger.model(seed)) / TOKENIZER).exists():
            return None
        model = load_predictor(folder, self.device)
        sentences = Tokenizer(folder).sentences(io.StringIO(raw_text(self.test)), "the test set's text")
        predictions = list(model.parse(sentences, Request(fill=model.fillable)))
        write_atomically(self.ledger.of_seed(seed) / "test-from-text.conllu", format_sentences(predictions))
        return aligned_scores(self.test, predictions)


def run_final(
    recipe: Recipe,
    dataset: Dataset,
    test: list[Sentence],
    *,
    name: str,
    out: Path,
    workspace: Path,
    seed_count: int,
    device: torch.device,
    resources: Resources,
    begun: FinalRecord | None,
    on_change: OnChange,
) -> FinalScores:
    """`begun` is the record in `out`, if that is to be resumed."""
    before_test, dataset = {"data": dataset.record}, dataset.for_test(test)
    recipe = recipe.model_copy(update={"data": dataset.record})
    if begun:
        recipe = recipe.resuming(begun.recipe, out, may_change=["seed"])
    seeds = recipe.fresh_seeds(seed_count)
    if recipe.members[1:] and seeds[-1] >= MEMBER_SEEDS:
        raise InputError(f"--seeds is {seed_count}, but must be under {MEMBER_SEEDS} for an ensemble.")
    if recipe.teacher:  # which is trained once, since the seeds are the student's
        teacher = recipe.teacher.recipe(recipe.metric).on_seed(seeds[0])
        dataset = taught(recipe.teacher, teacher, dataset, out, device, resources, on_change)
        recipe = recipe.model_copy(update={"data": dataset.record})
    for config in recipe.configs:
        dataset.require_usable(config, test)
        require_room(config, dataset.corpus.lexicon)
        if recipe.tokenizer and config.tags == "gold":
            raise InputError(
                "--tokenizer scores from raw text, which lacks the UPOS that `tags: gold` reads."
            )
    descriptions = descriptions_of(recipe, dataset)
    require_disk(recipe.configs * len(seeds), dataset.corpus.lexicon, out)
    record = FinalRecord(
        id=uuid.uuid4().hex,
        recipe=recipe,
        user=user_name(),
        name=name,
        workspace=os.path.relpath(workspace.resolve(), out.resolve()),
    )
    with (ledger := FinalLedger(out, record)).driving():
        if begun:  # as the last writer left it
            stored = {key: value for key, value in FinalLedger.open(out).record if value and key != "recipe"}
            ledger.record = record = record.model_copy(update=stored)
        else:
            require_unused(out, IN_THE_WAY)
        record.asked_seeds = sorted({*seeds, *record.seeds})
        ledger.save()
        if not begun:
            About.now([dataset.record]).write(out)
        list_final(workspace, out)
        if recipe.tokenizer:
            train_tokenizer(out, dataset.train, dataset.dev)
        for seed in seeds:
            if not (file := ledger.of_seed(seed) / "config.yaml").exists():
                write_atomically(file, recipe.on_seed(seed).model_copy(update=before_test).as_yaml())
        final = Final(ledger, seeds, dataset, descriptions, test, workspace, device, on_change)
        final.train(resources, device)
        return final_scores(ledger, seeds, final.count_uses())
