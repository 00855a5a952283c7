# The version in .python-version if it is installed, or else the default. pyenv's shims fail within the
# checkout when that version is absent, so the default is resolved from the root directory.
PRINT_EXECUTABLE := -c 'import sys; print(sys.executable)'
PYTHON ?= $(shell python$$(cat .python-version) $(PRINT_EXECUTABLE) 2>/dev/null || (cd / && python3 $(PRINT_EXECUTABLE)))
VENV ?= .venv
BIN := $(VENV)/bin

# make release [SOURCES=DIR] [OUT=DIR] [MODEL=ensemble|diep|digepred] [GENES=FILE]; see docs/building.md.
OUT ?= build/release
WORK ?= build/cache
MODEL ?= ensemble
SHARED ?= ../shared
TEST_SETS ?= $(firstword $(wildcard $(if $(SOURCES),$(SOURCES)/../benchmarks/diep) $(SHARED)/benchmarks/diep))
format_option = $(if $(2),$(1) "$(2)")

.PHONY: run install test lint docs axe release bundle evaluate bench bench-all

run: $(VENV)/.core
	@$(BIN)/digenic-db query "score >= 0.5"

install: $(VENV)/.dev

# There is one test process for each core, so idle threads must not spin.
test: $(VENV)/.dev
	OPENBLAS_NUM_THREADS=1 OMP_WAIT_POLICY=passive $(BIN)/python -m pytest -n auto --dist loadfile $(TESTS)

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

docs: $(VENV)/.docs
	$(BIN)/python docs/command_reference.py > docs/commands.md
	$(BIN)/sphinx-build --quiet --fail-on-warning --doctree-dir build/doctrees docs site

# The accessibility checker that the browser tests use.
axe:
	npm install --silent --no-save --no-package-lock --prefix build axe-core@latest

release: $(VENV)/.build
	$(BIN)/digenic-db release build --output "$(OUT)" --cache "$(WORK)" --model "$(MODEL)" \
		$(call format_option,--from,$(SOURCES)) $(if $(SOURCES),$(call format_option,--from,$(TEST_SETS))) \
		$(call format_option,--genes,$(GENES))

bundle: $(VENV)/.build
	$(BIN)/python -m digenic_db._builders.maintenance bundle "$(OUT)" --cache "$(WORK)"

evaluate: SOURCES ?= $(SHARED)/sources
evaluate: release
	$(BIN)/python -m digenic_db._builders.maintenance evaluate "$(OUT)" --cache "$(WORK)" --data "$(SHARED)"

bench: $(VENV)/.dev
	$(BIN)/python -m benchmarks.harness $(AREAS)

bench-all: $(VENV)/.dev
	$(BIN)/python -m benchmarks.harness --all $(AREAS)
	$(if $(AREAS),,$(BIN)/python -m benchmarks.genome_pass)

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit("digenic-db needs Python 3.14 or newer." if sys.version_info < (3, 14) else 0)'
	@$(PYTHON) -m venv $(VENV)

# Messages go to stderr, so that `make -s run` prints only the result.
$(VENV)/.core $(VENV)/.build $(VENV)/.dev $(VENV)/.docs: $(VENV)/.%: pyproject.toml | $(BIN)/python
	@echo "Installing into $(VENV)" >&2
	@$(BIN)/python -m pip install --quiet --editable ".$(if $(filter core,$*),,[$*])" >&2
	@$(BIN)/python -m compileall -q digenic_db builders >&2
	@touch $@
