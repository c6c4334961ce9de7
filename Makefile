PYTHON ?= python3
# Many tests wait on sockets and clocks, so more processes than cores pay.
JOBS ?= 4
EXTRAS ?= test,lint
BIN := .venv/bin
BUILD_INPUTS := pyproject.toml setup.py $(wildcard wtb_async/tokens/kernel/*.*) \
	$(foreach types,$(shell find wtb_async/page -name '*.pxd'),$(types) $(types:.pxd=.py))

.PHONY: demo quick test lower-bounds lint models install

demo: install
	$(BIN)/wtb-async demo

test: install
	$(BIN)/python -m pytest -n $(JOBS) --dist loadfile $(ARGS)

quick: install
	$(BIN)/python -m pytest -n 2 --dist loadfile -m "not slow" $(ARGS)

lower-bounds:
	PYTHON=$(PYTHON) .ci/lower-bounds $(ARGS)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# The notices' model is fitted on what the other finds, so it comes second.
models: export OMP_NUM_THREADS = 1
models: export OPENBLAS_NUM_THREADS = 1
models: | $(BIN)/python
	$(if $(DATA),,$(error Name the folder of data: make models DATA=FOLDER))
	$(BIN)/python -m pip install --quiet --editable ".[fit]"
	$(BIN)/python benchmarks/fit_main_content.py "$(DATA)" build/folds
	$(BIN)/python benchmarks/fit_notices.py "$(DATA)" build/folds

install: .venv/.install

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Python 3.11 or later is needed: make PYTHON=python3.11 $(MAKECMDGOALS)")'
	$(PYTHON) -m venv .venv

# Every install compiles, so one takes all that the targets need.
.venv/.install: $(BUILD_INPUTS) | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$(EXTRAS)]"
	$(BIN)/python -m compileall -q wtb_async
	@touch $@
