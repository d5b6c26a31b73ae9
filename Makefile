PYTHON ?= python3
TRAIN ?= true
BIN := .venv/bin
PYTEST := OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2

ifneq ($(wildcard ../shared/treebanks),)
export ARCVAE_DATA ?= $(abspath ../shared/treebanks)
endif
GLOVE ?= $(firstword $(abspath $(wildcard ../shared/vectors/glove.6B.50d.subset.txt)) glove.6B.50d.subset.txt)

.PHONY: demo check quick test lint unit notebooks smoke reports pictures lab

demo: .venv/installed
	$(BIN)/python -m arcvae.cli.demo

check: .venv/installed
	@$(MAKE) --no-print-directory --jobs 2 lint quick

quick: .venv/installed
	$(PYTEST) -m "not slow"

test: lint unit notebooks

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

unit: .venv/installed
	$(PYTEST) --dist loadgroup

# The lessons and explorers; a unit test runs the experiments. nbval cannot set parameters, so it checks copies.
notebooks: .venv/installed
	rm -rf build/notebooks && mkdir -p build/notebooks
	for notebook in notebooks/learn/*.ipynb notebooks/explore/*.ipynb; do \
		$(BIN)/papermill --prepare-only --log-level ERROR -p profile smoke \
			$$notebook build/notebooks/$$(basename $$notebook) || exit 1; \
	done
	$(PYTEST) --dist loadscope --nbval-lax --nbval-current-env build/notebooks/*.ipynb

# Trains every experiment afresh, on generated data.
smoke: .venv/installed
	rm -rf build/smoke
	$(BIN)/arcvae run all --profile smoke -p runs_dir $(abspath build/smoke/runs) --out build/smoke

# Trains whatever reports/runs lacks, which from nothing takes a night, and redraws reports/. TRAIN=false only redraws.
reports: .venv/installed
	$(BIN)/arcvae run all -p runs_dir reports/runs -p report_dir reports -p train $(TRAIN) -p english_vectors $(GLOVE)

# Runs the notebooks, and keeps their pictures and tables in them, so that they show before they are run.
pictures: .venv/installed
	$(BIN)/python scripts/refresh_notebooks.py

lab: .venv/installed
	$(BIN)/arcvae lab notebooks

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet -c constraints.txt -e ".[dev]"
	touch $@
