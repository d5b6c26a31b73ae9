PYTHON ?= python3
TRAIN ?= true
BIN := .venv/bin
PYTEST := OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2

ifneq ($(wildcard ../shared/treebanks),)
export ARCVAE_DATA ?= $(abspath ../shared/treebanks)
endif
GLOVE ?= $(firstword $(abspath $(wildcard ../shared/vectors/glove.6B.50d.subset.txt)) glove.6B.50d.subset.txt)

.PHONY: demo check quick test lint unit notebooks smoke reports pictures lab gpu

demo: .venv/installed
	$(BIN)/python -m arcvae.cli.demo

check: .venv/installed
	@$(MAKE) --no-print-directory --jobs 2 lint quick

quick: .venv/installed
	$(PYTEST) -m "not slow"

test: .venv/installed
	@$(MAKE) --no-print-directory --jobs 2 lint unit
	@$(MAKE) --no-print-directory notebooks

# mypy's verdict on a tuple of mixed types can depend on the hash seed.
lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff check --select C901 arcvae/core arcvae/training
	$(BIN)/ruff format --check .
	PYTHONHASHSEED=0 $(BIN)/mypy

unit: .venv/installed
	$(PYTEST) --dist loadgroup

# All but the experiments, which a unit test runs. nbval cannot set parameters, so it checks copies,
# without the stored pictures, which it refuses in cells that have not run.
notebooks: .venv/installed
	rm -rf build/notebooks && mkdir -p build/notebooks
	ls notebooks/start.ipynb notebooks/learn/*.ipynb notebooks/explore/*.ipynb | xargs -P 2 -n 1 sh -c \
		'$(BIN)/papermill --prepare-only --log-level ERROR -p profile smoke $$0 build/notebooks/$$(basename $$0)'
	$(BIN)/jupyter nbconvert --log-level ERROR --clear-output build/notebooks/*.ipynb
	$(PYTEST) --dist loadscope --nbval-lax --nbval-current-env build/notebooks/*.ipynb

# Trains every experiment afresh, on generated data.
smoke: .venv/installed
	rm -rf build/smoke
	$(BIN)/arcvae run all --profile smoke -p runs_dir $(abspath build/smoke/runs) --out build/smoke

# Trains whatever reports/runs lacks, which from nothing takes a night, and redraws reports/. TRAIN=false only redraws.
# Of each table it keeps the CSV alone.
reports: .venv/installed
	$(BIN)/arcvae run all -p runs_dir reports/runs -p report_dir reports -p train $(TRAIN) -p english_vectors $(GLOVE)
	find reports -mindepth 2 \( -name '*.tex' -o -name '*.md' \) ! -name README.md -delete

# Runs the notebooks, and keeps their pictures and tables in them, so that they show before they are run.
pictures: .venv/installed
	$(BIN)/python scripts/refresh_notebooks.py

lab: .venv/installed
	$(BIN)/arcvae lab notebooks

# Tests and times a GPU. It installs nothing, since a rented machine has its own torch and may have no network.
RECORD ?= out/gpu.json
GPU_PYTHON = $(if $(wildcard .venv/installed),$(BIN)/python,$(PYTHON))
GPU_NEEDS := torch numpy numba scipy pydantic safetensors regex tqdm lazy_loader pytest hypothesis
LIST_MISSING = -c 'import sys, importlib.util as u; print(*[name for name in sys.argv[1:] if not u.find_spec(name)])'
gpu:
	@missing=$$($(GPU_PYTHON) $(LIST_MISSING) $(GPU_NEEDS)) && test -z "$$missing" || { \
		echo "error: $(GPU_PYTHON) lacks packages; install them with: $(GPU_PYTHON) -m pip install $$missing" >&2; exit 1; }
	PYTHONPATH=.$${PYTHONPATH:+:$$PYTHONPATH} $(GPU_PYTHON) scripts/measure_gpu.py "$(RECORD)" $(OPTIONS)

REQUIRE_PYTHON = -c 'import sys; sys.exit(sys.version_info < (3, 11))'
OTHER_PYTHON = choose another, as in: make $(MAKECMDGOALS) PYTHON=python3.12
# The pinned torch has no build for some Pythons and systems. Those get the newest that has.
PIN = $$($(BIN)/pip index versions torch 2>/dev/null | grep -qwF "$$(sed -n 's/^torch==//p' constraints.txt)" \
	&& echo --constraint constraints.txt)

# It stays only if torch and numba, which are the last to support a new Python, can be installed in it.
.venv:
	@$(PYTHON) $(REQUIRE_PYTHON) || { echo "error: arcvae needs Python 3.11 or later; $(OTHER_PYTHON)" >&2; exit 1; }
	@echo "creating .venv and installing torch, which takes some minutes"
	@$(PYTHON) -m venv $@ && $(BIN)/pip install --quiet --only-binary :all: $(PIN) "torch>=2.6" numba || { rm -rf $@; \
		echo "error: could not install torch and numba. If this Python is too new for them, $(OTHER_PYTHON)" >&2; \
		echo "       docs/reference/installing.md has the other causes." >&2; exit 1; }

.venv/installed: pyproject.toml constraints.txt | .venv
	@$(BIN)/python $(REQUIRE_PYTHON) || { echo "error: .venv lacks Python 3.11 or later; delete it" >&2; exit 1; }
	@echo "installing arcvae and its tools into .venv"
	@$(BIN)/pip install --quiet $(PIN) -e ".[dev]"
	@touch $@
