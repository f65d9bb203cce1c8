PYTHON ?= python3
BIN := .venv/bin
BENCH := benchmarks/.venv/bin

# Each of the tests' processes would otherwise compile every module that it imports.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test pytest lint browser wheel benchmark

demo: .venv/installed
	$(BIN)/suffice demo

# The wheel's trial keeps one core busy while the linters, and then the tests, run beside it.
test: .venv/installed-test
	$(MAKE) --jobs 2 wheel lint pytest

pytest: browser
	$(BIN)/pytest -n auto --maxprocesses 4 --dist loadfile

lint: .venv/installed-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Reports are tested in a real browser: one on PATH, else Debian's, else Playwright's own.
browser: .venv/installed-test
	@command -v chromium || command -v chromium-browser || command -v google-chrome \
	|| { [ "$$(id -u)" = 0 ] && apt-get update -qq && apt-get install -y -qq chromium >/dev/null; } \
	|| $(BIN)/playwright install chromium

wheel: .venv/installed-test
	UV=$(abspath $(BIN))/uv PYTHON=$(abspath $(BIN))/python bash .ci/installed wheel

# The peers hold scikit-learn back a version, so the benchmarks have their own environment.
benchmark: benchmarks/.venv/installed
	$(BENCH)/python -m benchmarks $(DATA) $(ONLY)

%/bin/uv:
	$(PYTHON) -m venv $*
	$*/bin/python -m pip install --quiet uv

.venv/installed: pyproject.toml | $(BIN)/uv
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python --editable .
	touch $@

# Bytecode is left to the first import, since the tests use under half of the installed code.
.venv/installed-test: pyproject.toml | $(BIN)/uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --editable ".[test]"
	touch $@ .venv/installed

benchmarks/.venv/installed: pyproject.toml benchmarks/requirements.txt | $(BENCH)/uv
	$(BENCH)/uv pip install --quiet --compile-bytecode --python $(BENCH)/python \
		--editable ".[anndata,dask]" --requirement benchmarks/requirements.txt
	touch $@
