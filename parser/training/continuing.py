"""Starting from a trained model's weights, in a network whose lexicon has grown."""

import hashlib
import math
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor

from parser.config.files import changed
from parser.data.dataset import Parent
from parser.data.lexicon import UNKNOWN
from parser.decoding.votes import Labels
from parser.errors import InputError
from parser.heads.transition.systems.states import FIRST_ARC_ACTION
from parser.model.description import ModelFolder, StoredModel
from parser.model.folder import load_model
from parser.model.model import Model
from parser.training.recipe import Recipe

SHARE_OF_EPOCHS, LEAST_EPOCHS = 0.3, 9  # of the model's own, unless told otherwise
LEVEL_EPOCHS = 40  # about those of a model that was trained until it levelled off
MOST_BATCH_WORDS = 250  # so that those few epochs hold enough steps
MOST_RATE = 0.005  # under inverse-sqrt, which begins far above the rate that the model ended at
AUXILIARY = ("heads.upos.", "heads.arcs.", "heads.morphology.", "heads.lemma.", "tagger.")  # may come and go


@dataclass(frozen=True)
class Start:
    folder: Path
    stored: StoredModel
    model: Model

    @classmethod
    def load(cls, folder: Path) -> "Start":
        found = ModelFolder.read(folder).to_copy_from()
        if found.weights:
            raise InputError(
                f"--from takes a single model, and {folder} is an ensemble. Go on from each member, such as "
                f"{found.members[0].folder}, and join the results with `arcsweep ensemble`."
            )
        return cls(folder, found.members[0], load_model(found.members[0], torch.device("cpu")))

    @property
    def recipe(self) -> Recipe:
        """For training that is given no config."""
        own = self.model.config
        trained = own.epochs or math.ceil(self.stored.description.training.last_epoch or LEVEL_EPOCHS)
        epochs = min(trained, max(LEAST_EPOCHS, int(trained * SHARE_OF_EPOCHS)))
        lr = min(own.lr, MOST_RATE) if own.schedule == "inverse-sqrt" else own.lr
        config = changed(
            own, {"epochs": epochs, "lr": lr, "batch_words": min(own.batch_words, MOST_BATCH_WORDS)}
        )
        return Recipe.of([config], metric=self.stored.description.training.metric)

    @property
    def parent(self) -> Parent:
        checksum = hashlib.sha256(self.stored.weights.read_bytes()).hexdigest()
        description = self.stored.description
        return Parent(
            self.model.lexicon,
            self.model.vectors,
            description.seen,
            checksum,
            description.training.data.all_credits,
        )

    def copy_into(self, new: Model) -> None:
        """A new word starts as the unknown word, which is how the model has read it."""
        self._require_same_network(new)
        theirs = self.model.network.state_dict()
        for name, ours in new.network.state_dict().items():
            if name not in theirs or name.startswith("tagger."):  # which is trained anew
                continue
            if name.startswith("encoder.embeddings.") and name.endswith(".table"):
                ours[:] = theirs[name][UNKNOWN]
            if ours.ndim:
                ours[self._rows(name, theirs[name], ours, new)] = theirs[name]
            else:
                ours.copy_(theirs[name])

    def _require_same_network(self, new: Model) -> None:
        old = self.model
        with torch.random.fork_rng([]):
            alike = Model(new.config, old.lexicon, old.vectors, old.tuned_rows)
        before, after = (
            {name: t.shape for name, t in own.network.state_dict().items() if not name.startswith(AUXILIARY)}
            for own in (old, alike)
        )
        if before != after:
            raise InputError(
                f"--from {self.folder}: the config changes the network's shape. Leave that option as it is."
            )
        if bool(new.lexicon.treebanks) != bool(old.lexicon.treebanks):
            raise InputError(
                f"--from {self.folder} was trained without --extra-train, and cannot begin it now."
            )

    def _rows(self, name: str, theirs: Tensor, ours: Tensor, new: Model) -> list[int]:
        """Where the rows of an old weight go. Only those for relations do not simply come first."""
        old_keys, new_keys = (
            Labels(own.deprels, len(own.roots)).keys() for own in (self.model.lexicon, new.lexicon)
        )
        if len(theirs) == len(ours) or not name.startswith("heads.") or name.startswith(AUXILIARY):
            return list(range(len(theirs)))
        labels = list(map(new_keys.index, old_keys))
        if ".relation." in name:  # the graph's, with a block for each relation
            block = len(theirs) // len(labels)
            return [label * block + row for label in labels for row in range(block)]
        arcs = [FIRST_ARC_ACTION + side * len(new_keys) + label for side in (0, 1) for label in labels]
        return [*range(FIRST_ARC_ACTION), *arcs, len(ours) - 1][: len(theirs)]  # the last is any error class
