# Each target first installs the project into .venv, unless the conda environment `fsdg` is active.
# To use any other active environment that has the project, clear BIN: `make test BIN=`.
PYTHON ?= python3
BIN ?= .venv/$(if $(filter Windows_NT,$(OS)),Scripts,bin)/
ifeq ($(CONDA_DEFAULT_ENV),fsdg)
BIN :=
endif
INSTALLED := $(if $(BIN),.venv/installed)
PY := $(BIN)python

.PHONY: study test lab bench

study: $(INSTALLED)
	$(PY) -m fsdg.cli run 01_data 02_fum 03_dsl

# One thread a worker: two workers that each take both cores wait for one another.
test: $(INSTALLED)
	$(PY) -m ruff check .
	$(PY) -m ruff format --check .
	$(PY) -m mypy
	OMP_NUM_THREADS=1 $(PY) -m pytest --nbval --nbval-current-env -n auto --dist loadscope \
		--no-loadscope-reorder notebooks tests

lab: $(INSTALLED)
	$(PY) -m jupyterlab notebooks

# make bench DATA_ROOT=~/datasets SUITE=wide
bench: $(INSTALLED)
	$(PY) -m pip install --quiet --editable ".[bench]"
	$(PY) -m tests.benchmarks $(SUITE) $(if $(DATA_ROOT),--data-root "$(DATA_ROOT)")

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(PY) -m pip install --quiet --editable ".[lab,test]"
	touch $@
