PYTHON ?= python3
BIN := .venv/bin

ifneq ($(wildcard ../shared/treebanks),)
export ARCVAE_DATA ?= $(abspath ../shared/treebanks)
endif

.PHONY: demo test lint unit notebooks lab

demo: .venv/installed
	$(BIN)/python -m arcvae.experiments.demo

test: lint unit notebooks

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

unit: .venv/installed
	$(BIN)/pytest

# nbval cannot set parameters, so papermill first writes copies with the smoke profile.
notebooks: .venv/installed
	rm -rf build/notebooks && mkdir -p build/notebooks
	for notebook in notebooks/*/*.ipynb; do \
		$(BIN)/papermill --prepare-only --log-level ERROR -p profile smoke \
			$$notebook build/notebooks/$$(basename $$notebook) || exit 1; \
	done
	$(BIN)/pytest --nbval-lax --nbval-current-env build/notebooks

lab: .venv/installed
	$(BIN)/arcvae lab notebooks

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet -c constraints.txt -e ".[dev]"
	touch $@
