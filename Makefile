PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test dev lint lock

demo: .venv/.installed
	$(BIN)/crashbot demo

test: .venv/.installed
	$(BIN)/pytest -n auto

dev: .venv/.dev-installed

lint: dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Needs uv.
lock:
	uv pip compile -q --universal --python-version 3.11 --custom-compile-command "make lock" \
		--extra symbols --extra test pyproject.toml -o requirements.txt
	uv pip compile -q --universal --python-version 3.11 --custom-compile-command "make lock" \
		--extra dev -c requirements.txt pyproject.toml -o requirements-dev.txt

.venv/.installed: requirements.txt pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q -r requirements.txt
	$(BIN)/pip install -q --no-deps -e .
	$(BIN)/python -m compileall -q bot
	touch $@

.venv/.dev-installed: requirements-dev.txt .venv/.installed
	$(BIN)/pip install -q -r requirements-dev.txt
	touch $@
