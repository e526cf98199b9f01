PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python
COMPILE := $(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate

.PHONY: run test lint check install dev pins

run: install
	@$(BIN)/robotsdiff run $(ARGS)

test: dev
	$(BIN)/pytest -n 2 $(ARGS)

lint: dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict
	$(BIN)/lint-imports --no-cache

check: install
	@$(BIN)/robotsdiff check $(ARGS)

install: .venv/installed
dev: .venv/installed-dev

# Renews the pins of robotsdiff's own dependencies. The parsers' pins are under adapters/.
pins: install
	$(COMPILE) --upgrade pyproject.toml -o requirements.txt
	$(COMPILE) --upgrade pyproject.toml --all-extras --group dev -c requirements.txt -o requirements-dev.txt

$(BIN)/uv:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("robotsdiff needs Python 3.11 or later: make PYTHON=/path/to/python")'
	@echo "Making .venv" >&2
	@$(PYTHON) -m venv .venv
	@$(BIN)/python -m pip install --quiet --constraint requirements.txt uv

.venv/installed: pyproject.toml requirements.txt | $(BIN)/uv
	@echo "Installing robotsdiff" >&2
	@$(INSTALL) -r requirements.txt -e .
	@# Else, where Python may not write bytecode, each start would compile the source again.
	@$(BIN)/python -m compileall -q harness
	@touch $@

.venv/installed-dev: .venv/installed requirements-dev.txt
	@echo "Installing the test tools" >&2
	@$(INSTALL) -r requirements-dev.txt
	@touch $@
