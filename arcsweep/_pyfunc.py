"""The loader that `mlflow.pyfunc.load_model` calls. Stored models name this module, so it cannot move."""

from typing import Any

import arcsweep
from parser.text.plain import split_at_spaces


class Predictor:
    def __init__(self, folder: str) -> None:
        self.parser = arcsweep.load(folder)

    def predict(self, model_input: Any, params: dict[str, Any] | None = None) -> str | list[str]:
        """CoNLL-U for a text. For a list, or a table of one column, CoNLL-U for each of its items."""
        options = dict(params or {})
        kind = options.pop("input", None)
        if isinstance(model_input, str):
            return self._parsed([model_input], kind, options)[0]
        if hasattr(model_input, "columns"):
            if len(model_input.columns) != 1:
                raise arcsweep.InputError("A table of sentences must have one column, with a sentence a row.")
            model_input = model_input.iloc[:, 0]
        return self._parsed(list(model_input), kind, options)

    def _parsed(self, items: list[Any], kind: str | None, options: dict[str, Any]) -> list[str]:
        """Unless its `kind` is given, an item is CoNLL-U, a list of words, or words with spaces between."""
        words = {
            index: [token.form for token in split_at_spaces(item)] if isinstance(item, str) else item
            for index, item in enumerate(items)
            if not (isinstance(item, str) and (kind or "\t" in item))
        }
        request = self.parser._request(**options)
        trees = dict(zip(words, self.parser._parsed_lists(list(words.values()), request), strict=True))
        return [
            trees[i].serialize() if i in trees else self.parser._parsed_text(item, kind or "conllu", request)
            for i, item in enumerate(items)
        ]


def _load_pyfunc(folder: str) -> Predictor:
    return Predictor(folder)
