PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint

demo: .venv/.has-sandbox
	@$(BIN)/opmedic demo

test: .venv/.has-test
	$(BIN)/pytest -n 2 --dist loadfile

lint: .venv/.has-lint .venv/.has-sandbox
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/pip:
	$(PYTHON) -m venv .venv

# One stamp for each extra, so that a target installs only what it needs, and only once.
.venv/.has-%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[$*]'
	@touch $@
