PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
DEMO := build/demo
PEERS := build/peers
TREEBANK ?= build/UD_English-EWT

.PHONY: setup install gpu-check demo test test-long test-gpu test-kills test-cluster test-slurm wheels light lint bench

setup: install
	$(BIN)/python -m arcsweep._compiling

install: $(VENV)/.installed

# The pip that comes with Python 3.11 takes twice as long as a current one.
$(VENV)/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv --upgrade-deps $(VENV)
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

# The demo treebank is synthetic. A tenth of it leaves a search something to gain. The added trial has attention to look at.
demo: DATA := --treebank demo --train-fraction 0.1 --workspace $(DEMO)
demo: setup
	rm -rf $(DEMO)
	$(BIN)/arcsweep auto $(DATA) --name auto --time-budget 100s --pretrained none
	$(BIN)/arcsweep resume $(DEMO)/auto --add attention-finished
	$(BIN)/arcsweep final $(DEMO)/auto/result/best.yaml $(DATA) --out $(DEMO)/final --seeds 2
	@echo "Compare the runs with: $(BIN)/arcsweep ui $(DEMO)"

test: install
	CUDA_VISIBLE_DEVICES= $(BIN)/python -m pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder -m "not long"

test-long: install
	$(BIN)/python -m pytest -m long

test-gpu: install
	CUDA_VISIBLE_DEVICES=$${CUDA_VISIBLE_DEVICES:-0} $(BIN)/python -m pytest tests/parser/training -k cuda

test-kills: install
	ARCSWEEP_KILLS=20 $(BIN)/python -m pytest tests/orchestration/drivers/test_kills.py

# As root. `ray up` and `ray down` stop processes by name, so the test gets a PID namespace of its own.
test-cluster: wheels
	unshare --net --pid --fork --mount-proc --kill-child $(BIN)/python -m pytest tests/cluster/test_ray_up.py

# As root, with slurm-wlm installed.
test-slurm: install
	unshare --net --pid --mount --uts --fork --mount-proc --kill-child $(BIN)/python -m pytest tests/cluster/test_slurm.py

# make gpu-check [TREEBANK=FOLDER]. It installs nothing, so that it runs where there is no network.
gpu-check:
	$(firstword $(wildcard $(BIN)/python) $(PYTHON)) -m benchmarks.gpu_check --out build/gpu-check.json \
		--treebank $(if $(filter file,$(origin TREEBANK)),$(firstword $(wildcard $(TREEBANK)) demo),$(TREEBANK))

# The wheel arcsweep-parse, for those who only parse.
light: install
	$(BIN)/python -m build --wheel --no-isolation --outdir build/light light

# The test's hosts reach no package index.
wheels: build/wheels/.downloaded

build/wheels/.downloaded: $(VENV)/.installed
	$(BIN)/python -m pip download --quiet --constraint constraints.txt --dest build/wheels . hatchling
	touch $@

# make bench [TREEBANK=FOLDER] [VECTORS=FILE]. UUParser and SuPar are left out if they do not install.
bench: setup $(TREEBANK) $(PEERS)/spacy/.installed
	-$(MAKE) --keep-going $(PEERS)/uuparser/.installed $(PEERS)/supar/.installed
	$(BIN)/python -m benchmarks $(TREEBANK) $(PEERS) build/bench $(if $(VECTORS),--vectors $(VECTORS))

build/UD_English-EWT: | setup
	$(BIN)/arcsweep download UD_English-EWT --out $@

# Two peers come without their own requirements: DyNet has wheels only as dynet38, and SuPar needs no Stanza here.
spacy_NEEDS := 'spacy>=3.8,<3.9'
uuparser_NEEDS := dynet38==2.2 h5py loguru numpy tqdm
uuparser_ALONE := uuparser==2.4
supar_NEEDS := $(shell grep '^torch==' constraints.txt) dill nltk numpy
supar_ALONE := supar==1.1.4

$(PEERS)/%/.installed:
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install --quiet $($*_NEEDS)
	$(if $($*_ALONE),$(@D)/bin/pip install --quiet --no-deps $($*_ALONE))
	touch $@

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
