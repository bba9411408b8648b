"""The loader that `mlflow.pyfunc.load_model` calls. Stored models name this module, so it cannot move."""

import io
from typing import Any

import arcsweep


class Predictor:
    def __init__(self, folder: str) -> None:
        self.parser = arcsweep.load(folder)

    def predict(self, model_input: Any, params: dict[str, Any] | None = None) -> str | list[str]:
        """CoNLL-U for a text. For a list, or a table of one column, CoNLL-U for each of its items."""
        if isinstance(model_input, str):
            return self._parsed([model_input])[0]
        if hasattr(model_input, "columns"):
            if len(model_input.columns) != 1:
                raise arcsweep.InputError("A table of sentences must have one column, with a sentence a row.")
            model_input = model_input.iloc[:, 0]
        return self._parsed(list(model_input))

    def _parsed(self, items: list[Any]) -> list[str]:
        """An item is CoNLL-U, a list of words, or words with spaces between them."""
        words = {
            index: item.split() if isinstance(item, str) else item
            for index, item in enumerate(items)
            if not (isinstance(item, str) and "\t" in item)
        }
        trees = dict(zip(words, self.parser.parse(words.values()), strict=True))
        return [trees[i].serialize() if i in trees else self._conllu(item) for i, item in enumerate(items)]

    def _conllu(self, text: str) -> str:
        out = io.BytesIO()
        self.parser._stream(io.BytesIO(text.encode()), "the input", out)
        return out.getvalue().decode()


def _load_pyfunc(folder: str) -> Predictor:
    return Predictor(folder)
