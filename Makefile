# Each target does its own set-up in .venv. It needs Python 3.11 to 3.14: `make run PYTHON=python3.12` picks one.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PIP := $(BIN)/python -m pip --disable-pip-version-check install --quiet
PIN := $(BIN)/uv pip compile pyproject.toml --quiet --universal --python-version 3.11 --no-header --no-annotate
EXTRAS := --extra s3 --extra sql --extra dask

.PHONY: run test lint bench requirements clean

# Flags go in ARGS: make run ARGS="--port 9000"
run: $(VENV)/ready
	$(BIN)/fitline serve $(ARGS)

test: $(VENV)/ready-dev
	$(BIN)/pytest $(ARGS)

lint: $(VENV)/ready-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

# Groups go in ARGS: make bench ARGS="fitting reading". docs/performance.md says what else it needs.
bench: $(VENV)/ready-dev
	$(PIP) --constraint requirements-dev.txt --editable ".[bench]"
	$(BIN)/python -m benchmarks $(ARGS)

# Pin what pyproject.toml asks for. Pins that still fit stay, unless ARGS=--upgrade.
requirements: $(VENV)/made
	$(PIP) uv
	$(PIN) --extra dev $(EXTRAS) --output-file requirements-dev.txt $(ARGS)
	$(PIN) $(EXTRAS) --constraints requirements-dev.txt --output-file requirements-extras.txt
	$(PIN) --constraints requirements-dev.txt --output-file requirements.txt

clean:
	rm -rf $(VENV) .hypothesis .mypy_cache .pytest_cache .ruff_cache

$(VENV)/made:
	@$(PYTHON) -c 'import sys; sys.exit("fitline needs Python 3.11 or newer." if sys.version_info < (3, 11) else 0)'
	@$(PYTHON) -c 'import sys; sys.version_info < (3, 15) or print("Some libraries have no wheels for this Python. If their build fails: make clean run PYTHON=python3.14")'
	$(PYTHON) -m venv $(VENV)
	@touch $@

$(VENV)/ready: $(VENV)/made requirements.txt pyproject.toml
	$(PIP) --requirement requirements.txt
	$(PIP) --no-deps --editable .
	$(BIN)/fitline warm
	@touch $@

$(VENV)/ready-dev: $(VENV)/ready requirements-dev.txt
	$(PIP) --requirement requirements-dev.txt
	@touch $@
