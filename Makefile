PYTHON ?= python3
OLDEST_PYTHON ?= 3.11
NEWEST_PYTHON ?= 3.14
TESTS ?= tests
BIN := .venv/bin
BENCH := benchmarks/.venv/bin
PYTEST := pytest -n auto --maxprocesses 4 --dist loadfile $(TESTS)

# Each of the tests' processes would otherwise compile every module that it imports.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test pytest slow lint docs browser wheel versions lowest newest benchmark

demo: .venv/installed
	$(BIN)/suffice demo

# Two jobs run at a time, so the wheel's trial, the linters and the site do not wait for each other.
test: .venv/installed-test
	$(MAKE) --jobs 2 docs wheel lint pytest

pytest: browser
	$(BIN)/$(PYTEST) -m "not slow"

slow: .venv/installed-test
	$(BIN)/python -m pip install --quiet --editable ".[pretrained]"
	$(BIN)/$(PYTEST) -m slow

lint: .venv/installed-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Sphinx reads one folder, so the pages are gathered beside its settings. A warning is an error.
docs: .venv/installed-test
	rm -rf build/pages build/site
	mkdir -p build/pages
	cp -R site/. README.md CHANGELOG.md CONTRIBUTING.md docs examples build/pages
	$(BIN)/sphinx-build --quiet --fail-on-warning --doctree-dir build/pages/.doctrees build/pages build/site

# Pages are tested in real browsers. Chromium is one on PATH, else Debian's, else Playwright's own.
# Without Firefox, its tests are skipped.
browser: .venv/installed-test
	@command -v chromium || command -v chromium-browser || command -v google-chrome \
	|| { [ "$$(id -u)" = 0 ] && apt-get update -qq && apt-get install -y -qq chromium >/dev/null; } \
	|| $(BIN)/playwright install chromium
	@command -v firefox || command -v firefox-esr \
	|| { [ "$$(id -u)" = 0 ] && apt-get update -qq && apt-get install -y -qq firefox-esr >/dev/null; } \
	|| echo "Firefox is not installed."

wheel: .venv/installed-test
	UV=$(abspath $(BIN))/uv PYTHON=$(abspath $(BIN))/python bash .ci/installed wheel

# Run the tests at both ends of the declared versions. A Python is a version, which uv finds or
# downloads, or a path.
versions: lowest newest

lowest: | $(BIN)/uv
	$(call test_with,$(OLDEST_PYTHON),lowest-direct)

newest: | $(BIN)/uv
	$(call test_with,$(NEWEST_PYTHON),highest)

define test_with
$(BIN)/uv venv --quiet --clear --python $(1) build/$@
$(BIN)/uv pip install --quiet --python build/$@ --resolution $(2) --editable ".[test]"
build/$@/bin/$(PYTEST) -m "not pretrained"
endef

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
		--editable ".[anndata,dask,pretrained,survey]" --requirement benchmarks/requirements.txt
	touch $@
