PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
INSTALLER ?= "$(BIN)/python" -m pip install --disable-pip-version-check
PIP := $(INSTALLER) --quiet --constraint constraints.txt
PYTEST := "$(BIN)/python" -m pytest
# Many tests wait on a process or a timer, so there are more of them at once than cores.
JOBS ?= 4
# Narrows `test-agents`, as pytest's -k does.
ONLY ?=
# `make lock UPGRADE=--upgrade` moves to the newest versions.
UPGRADE ?=
AGENTS := $(CURDIR)/.cache/agents
MODEL := $(CURDIR)/.cache/local-model
PEERS := $(CURDIR)/.cache/peers

.PHONY: demo dev lock quick test-quick test lint test-install test-agents test-browser test-cluster test-local-model bench bench-crashes bench-peers

demo: .venv/.installed
	"$(BIN)/autoimprove" demo

dev: .venv/.dev

# The versions that CI and `make dev` install. The package itself keeps its ranges.
lock: dev
	"$(BIN)/uv" pip compile --quiet --universal --python-version 3.11 --all-extras --no-header --no-annotate \
		--output-file constraints.txt $(UPGRADE) pyproject.toml

quick: dev
	@$(MAKE) --no-print-directory --jobs 2 --output-sync=target lint test-quick

test-quick: dev
	$(PYTEST) -q -m quick

test: dev
	$(PYTEST) -q -n $(JOBS) --dist worksteal

lint: dev
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	"$(BIN)/mypy"
	"$(BIN)/lint-imports"

test-install: dev
	bash .ci/test-install $(PYTHON)

test-agents: dev .cache/agents/package.json
	AUTOIMPROVE_TEST_AGENTS="$(AGENTS)" "$(BIN)/python" -m tests.support.netns $(PYTEST) -q -n $(JOBS) --dist worksteal -m agents -k "$(ONLY)" \
		tests/providers tests/clients/chat tests/extras/loops

test-browser: dev .cache/browser/package.json
	$(PYTEST) -q -m browser tests/ui

test-cluster: .venv/.ray
	$(PYTEST) -q -m cluster tests/extras/ray_cluster

test-local-model: dev
	$(PYTHON) -m venv "$(MODEL)"
	"$(MODEL)/bin/pip" install --quiet torch==2.13.0 'transformers[serving]==5.27.1'
	"$(MODEL)/bin/hf" download HuggingFaceTB/SmolLM2-135M-Instruct --local-dir "$(MODEL)/model" \
		--include '*.json' --include '*.txt' --include model.safetensors
	AUTOIMPROVE_TEST_LOCAL_MODEL="$(MODEL)" "$(BIN)/python" -m tests.support.netns $(PYTEST) -q -s -m local_model

bench: dev
	"$(BIN)/python" -m benchmarks.overhead
	"$(BIN)/python" -m benchmarks.startup
	"$(BIN)/python" -m benchmarks.parallel
	"$(BIN)/python" -m benchmarks.report_scale
	"$(BIN)/python" -m benchmarks.keep_rule
	"$(BIN)/python" -m benchmarks.comment_edits
	"$(BIN)/python" -m benchmarks.resuming
	"$(BIN)/python" -m benchmarks.readiness
	"$(BIN)/python" -m benchmarks.suites
	"$(BIN)/python" -m benchmarks.cases
	"$(BIN)/python" -m benchmarks.search
	"$(BIN)/python" -m benchmarks.caching
	"$(BIN)/python" -m benchmarks.same
	"$(BIN)/python" -m benchmarks.busy_machine

bench-crashes: dev
	"$(BIN)/python" -m benchmarks.crashes
	"$(BIN)/python" -m benchmarks.histories
	"$(BIN)/python" -m benchmarks.escapes

bench-peers: dev
	$(PYTHON) -m venv "$(PEERS)"
	"$(PEERS)/bin/pip" install --quiet openevolve==0.4.1 gepa==0.1.4 shinka-evolve==0.0.7 scipy
	"$(BIN)/python" -m tests.support.netns env OPENBLAS_NUM_THREADS=1 "$(PEERS)/bin/python" -m benchmarks.peers

.venv/pyvenv.cfg:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed. Try: make PYTHON=python3.12")'
	@$(PYTHON) -m venv .venv || { rm -f $@; exit 1; }

.venv/.installed: pyproject.toml constraints.txt | .venv/pyvenv.cfg
	$(PIP) -e . && touch $@

.venv/.dev: pyproject.toml constraints.txt | .venv/pyvenv.cfg
	$(PIP) -e '.[dev]' && touch $@ .venv/.installed

.venv/.ray: pyproject.toml constraints.txt | .venv/pyvenv.cfg
	$(PIP) -e '.[dev,ray]' && touch $@ .venv/.dev .venv/.installed

.cache/agents/package.json: tests/agents/package.json
	mkdir -p "$(AGENTS)" && cp $< $@
	cd "$(AGENTS)" && npm install --no-package-lock --no-audit --no-fund --loglevel=error || { rm package.json; exit 1; }

.cache/browser/package.json: tests/ui/package.json
	mkdir -p $(@D) && cp $< $@
	cd $(@D) && npm install --no-package-lock --no-audit --no-fund --loglevel=error || { rm package.json; exit 1; }
