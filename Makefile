# Each target does its own set-up, and says what it installs.
BIN := .venv/bin
PYTEST := $(BIN)/pytest -n 4 --dist loadgroup --quick-exit
# The modules with code for Windows. `mypy` by itself reads only their code for this system.
WINDOWS_TYPES := $(addprefix -m holdgate.system.,beneath commands events folders locks pipes private processes terminal user watchdog paths.disk)

.PHONY: setup demo test test-all test-linux test-windows conformance fuzz limits lint bench bench-flow lock

setup:
	@scripts/setup

demo: setup
	@$(BIN)/python scripts/demo

test:
	@scripts/setup tests
	$(PYTEST) -m "not real" $(ARGS)

# The two run side by side, since Wine keeps to one core. With ARGS, only the first runs.
test-all:
	@scripts/setup all
	@scripts/setup windows
	@$(MAKE) --no-print-directory --jobs 2 --keep-going test-linux $(if $(ARGS),,test-windows)

test-linux:
	$(PYTEST) $(ARGS)

test-windows:
	scripts/wine python -X utf8 -m pytest -p no:cacheprovider --timeout=900 -m "not real" $(or $(ARGS),--cases=2 tests/portable tests/unit) </dev/null

conformance: setup
	$(BIN)/python scripts/conformance.py

fuzz: setup .cache/atheris/installed
	PYTHONPATH=.cache/atheris $(BIN)/python fuzz/run.py $(ARGS)

.cache/atheris/installed: fuzz/requirements.txt | setup
	@echo "Installing atheris into $(@D)"
	@$(BIN)/uv pip install --quiet --python $(BIN)/python --target $(@D) --requirement $<
	@touch $@

limits: setup
	$(BIN)/python benchmarks/limits.py $(ARGS)

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/mypy --platform win32 --python-version 3.12 --cache-dir .mypy_cache/windows $(WINDOWS_TYPES)
	$(BIN)/lint-imports

bench:
	@scripts/setup all
	$(BIN)/python benchmarks/laptop.py
	$(BIN)/python benchmarks/hooks.py
	$(BIN)/python benchmarks/relay.py
	$(BIN)/python benchmarks/shares.py
	$(BIN)/python benchmarks/scaling.py
	$(BIN)/python benchmarks/serving.py
	$(BIN)/python benchmarks/flow_cost.py
	$(BIN)/python benchmarks/first_send.py
	$(BIN)/python benchmarks/egress.py
	$(BIN)/python benchmarks/console.py
	$(BIN)/python benchmarks/ledger.py
	$(BIN)/python benchmarks/first_run.py

bench-flow: setup .cache/agentdojo/installed
	$(BIN)/python benchmarks/flow/run.py $(ARGS)

.cache/agentdojo/installed: benchmarks/flow/requirements.txt | setup
	@echo "Installing AgentDojo into $(@D)"
	@$(BIN)/uv venv --quiet --clear --python $(BIN)/python $(@D)
	@$(BIN)/uv pip install --quiet --python $(@D) --no-deps --requirement $<
	@touch $@

# Pins every version that development uses, in a file that holds no download addresses.
lock: setup
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate \
		--all-extras --group dev $(ARGS) pyproject.toml -o constraints.txt

.PHONY: soak
soak: setup
	@$(BIN)/python scripts/soak $(ARGS)

.PHONY: servers
servers: setup
	@$(BIN)/python scripts/servers.py $(ARGS)

.PHONY: bench-suggest
bench-suggest: setup
	@$(BIN)/python benchmarks/suggest/run.py $(ARGS)

.PHONY: bench-day
bench-day:
	@scripts/setup all
	@$(BIN)/python benchmarks/day/run.py $(ARGS)

.PHONY: docs pictures
docs: setup
	$(BIN)/python scripts/reference

pictures:
	@scripts/setup all
	$(BIN)/python scripts/demo/pictures.py
