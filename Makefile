PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
DEMO := build/demo

.PHONY: setup demo test lint

setup: $(VENV)/.installed

$(VENV)/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

# A small network and few epochs: the demo treebank is synthetic, and shows the steps, not the accuracy.
demo: setup
	rm -rf $(DEMO)
	$(BIN)/arcsweep sweep --treebank demo --workspace $(DEMO) --name sweep --trials 6 --epochs 4 \
		--set lstm_dim=32 --set word_dim=32 --set affix_dim=16 --set batch_words=150
	$(BIN)/arcsweep export $(DEMO)/sweep --out $(DEMO)/best.yaml
	$(BIN)/arcsweep final $(DEMO)/best.yaml --treebank demo --workspace $(DEMO) --out $(DEMO)/final --seeds 2
	@echo "Compare the runs with: $(BIN)/arcsweep ui $(DEMO)"

test: setup
	$(BIN)/python -m pytest

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
