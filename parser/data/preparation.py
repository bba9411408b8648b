"""The rules by which data becomes a model's input. Stored work keeps those that it began with."""

from pydantic import BaseModel


class Preparation(BaseModel, frozen=True, extra="forbid"):
    """The defaults are the rules of stored work that does not name its own."""

    learned_roots: bool = False  # the root's relations come from train; otherwise there is only `root`
    grouped_repeats: bool = False  # the copies of a sentence stay on one side of a split
    leading_spaces: bool = False  # a pretrained tokeniser gets a word's leading space, whatever its class
    checked_forms: bool = False  # a treebank whose words are withheld is refused
    filled_columns: bool = False  # train's analyses are kept, and a word without features is learned as such


CURRENT = Preparation(
    learned_roots=True, grouped_repeats=True, leading_spaces=True, checked_forms=True, filled_columns=True
)
