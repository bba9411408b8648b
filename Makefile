PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
DEMO := build/demo

.PHONY: setup demo test test-kills test-cluster wheels lint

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
	$(BIN)/python -m pytest --numprocesses 2 --dist loadfile

test-kills: setup
	ARCSWEEP_KILLS=20 $(BIN)/python -m pytest tests/test_kills.py

# As root. `ray up` and `ray down` stop processes by name, so the test gets a PID namespace of its own.
test-cluster: wheels
	unshare --net --pid --fork --mount-proc --kill-child $(BIN)/python -m pytest tests/cluster

# The test's hosts reach no package index.
wheels: build/wheels/.downloaded

build/wheels/.downloaded: $(VENV)/.installed
	$(BIN)/python -m pip download --quiet --constraint constraints.txt --dest build/wheels . hatchling
	touch $@

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
