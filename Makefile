PYTHON ?= python3
BIN := .venv/bin

ifneq ($(wildcard ../shared/treebanks),)
export ARCVAE_DATA ?= $(abspath ../shared/treebanks)
endif

.PHONY: demo test lint unit notebooks reports lab

demo: .venv/installed
	$(BIN)/python -m arcvae.experiments.demo

test: lint unit notebooks

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

unit: .venv/installed
	$(BIN)/pytest

# nbval cannot set parameters, so it checks the executed copies, which have the smoke profile.
notebooks: .venv/installed
	rm -rf build/notebooks
	$(BIN)/arcvae run all --profile smoke -p runs_dir $(abspath build/notebooks/runs) --out build/notebooks
	$(BIN)/pytest --nbval-lax --nbval-current-env build/notebooks/*.ipynb

# Trains whatever reports/runs lacks, which from nothing takes a night, and redraws reports/.
reports: .venv/installed
	$(BIN)/arcvae run all -p runs_dir reports/runs -p report_dir reports

lab: .venv/installed
	$(BIN)/arcvae lab notebooks

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet -c constraints.txt -e ".[dev]"
	touch $@
