# Every target sets up what it needs in .venv. Python 3.11 or later and make are the only prerequisites.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
VERSIONS := --constraint constraints.txt
# The pinned numba has no build for an Intel Mac, so there pip takes the newest versions that have one.
ifeq ($(shell uname -sm),Darwin x86_64)
VERSIONS := --prefer-binary
endif
INSTALL := $(BIN)/python -m pip install --quiet $(VERSIONS) --editable

.PHONY: demo test lint constraints clean

demo: $(VENV)/.runtime
	$(BIN)/polytaste demo $(ARGS)

test: $(VENV)/.dev
	$(BIN)/python -m pytest $(ARGS)

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

constraints: $(VENV)/.dev
	$(BIN)/uv pip compile pyproject.toml --all-extras --universal --python-version 3.11 --upgrade \
		--no-header --no-annotate --quiet --output-file constraints.txt

clean:
	rm -rf $(VENV) dist .mypy_cache .ruff_cache .pytest_cache .import_linter_cache .hypothesis

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(0 if sys.version_info >= (3, 11) else "Polytaste needs Python 3.11 or later: try make PYTHON=python3.11")'
	@$(PYTHON) -c 'import sys; sys.exit("On Windows, run Polytaste in WSL 2 or Docker." if sys.platform == "win32" else 0)'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.runtime: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) .
	@touch $@

$(VENV)/.dev: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) '.[dev]'
	@touch $@ $(VENV)/.runtime
