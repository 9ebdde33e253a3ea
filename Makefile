# `make check` and `make test` need only Python, make and a C/C++ compiler.
# The targets in mk/ also need Mesa's source (MESA_SRC) or a corpus of shaders (CORPUS).
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
SHARED ?= ../shared
CORPUS ?= $(SHARED)/corpus
export SHARED CORPUS MESA_SRC

.PHONY: check test test-library test-shared test-mesa lint lock

check: $(VENV)/.ready
	$(BIN)/rewrite check rules/

test: $(VENV)/.ready
	$(BIN)/pytest -q -n auto -m "not (shared or mesa or llvm or rust or library)"

test-library: $(VENV)/.ready
	$(BIN)/pytest -q -n auto -m library

test-shared: $(VENV)/.ready
	$(BIN)/pytest -q -n auto -m "shared and not mesa"

test-mesa: $(VENV)/.dev need-mesa
	$(BIN)/pytest -q -n auto --dist loadfile -m "mesa and not llvm"

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The newest versions that pyproject.toml allows, from a new environment.
lock:
	$(PYTHON) -m venv --clear build/lock
	build/lock/bin/pip install -q -e ".[dev]"
	echo "# The versions that .ci/run installs. Written by \`make lock\`." > build/lock/pins
	build/lock/bin/pip freeze --exclude-editable >> build/lock/pins
	mv build/lock/pins .ci/constraints.txt

$(VENV)/.ready: pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv $(VENV)
	$(BIN)/pip install -q -e ".[test]"
	touch $@

$(VENV)/.dev: $(VENV)/.ready
	$(BIN)/pip install -q -e ".[dev]"
	touch $@

.PHONY: need-mesa
need-mesa:
	@test -d "$(MESA_SRC)" || { echo "Set MESA_SRC to a checkout of Mesa 26.1." >&2; exit 2; }

include $(wildcard mk/*.mk)
