# `make demo` and `make test` do all the set-up that they need.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt
# A strict editable install links each file, so it is redone when files come or go.
EDITABLE := --config-settings editable_mode=strict -e
# First and alone, so that a machine that it has no wheel for is told at once.
INSTALL_NUMBA := $(PIP) --no-deps numba llvmlite || { \
  echo "Numba could not be installed. Its wheels need Linux with glibc (not Alpine) or macOS," \
    "and on an Intel Mac Python 3.13 or older. Elsewhere, use Docker: see docs/deployment.md." >&2; exit 1; }
PYTEST := $(BIN)/python -m pytest -n 3 --dist loadfile
FOLDERS := $(shell find admin cli files model_store producer protocol web worker -type d -not -name __pycache__)

.PHONY: demo test test-slow lint chaos soak bench accuracy server clean
# `server` asks the installed bayesq, and two installs at once would clash.
.NOTPARALLEL:

demo: $(VENV)/installed server
	$(BIN)/bayesq demo

test: $(VENV)/installed-dev server
	$(PYTEST) -m 'not slow' $(ARGS)

test-slow: $(VENV)/installed-dev server
	$(PYTEST) -m slow $(ARGS)

lint: $(VENV)/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache --no-logo

chaos: $(VENV)/installed-dev server
	$(BIN)/python -m tests.chaos $(ARGS)

soak: $(VENV)/installed-dev server
	$(BIN)/python -m tests.soak $(ARGS)

bench: $(VENV)/installed-bench server
	$(BIN)/python -m benchmarks.speed $(ARGS)

accuracy: $(VENV)/installed-bench server
	$(BIN)/python -m benchmarks.accuracy $(ARGS)

server: $(VENV)/installed
	@sh scripts/ensure-server.sh $(VENV)

clean:
	rm -rf $(VENV) .tools build bayesq.egg-info

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "bayesq needs Python 3.11 or newer: try make PYTHON=python3.12")'
	$(PYTHON) -m venv $(VENV) || { rm -rf $(VENV); exit 1; }

$(VENV)/installed: pyproject.toml constraints.txt $(FOLDERS) | $(BIN)/python
	@echo "Installing bayesq into $(VENV)"
	@$(INSTALL_NUMBA)
	@$(PIP) $(EDITABLE) .
	@touch $@

$(VENV)/installed-%: pyproject.toml constraints.txt $(FOLDERS) | $(BIN)/python
	@echo "Installing bayesq and its $* tools into $(VENV)"
	@$(INSTALL_NUMBA)
	@$(PIP) $(EDITABLE) '.[$*]'
	@touch $@ $(VENV)/installed
