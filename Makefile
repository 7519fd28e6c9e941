# Every target installs what it needs under build/. demo, test and lint take Python 3.11 or newer.
# The others build the layer, and so need python3.13, the version that Lambda runs.
PYTHON ?= python3
PYTHON313 := PYENV_VERSION=3.13 python3.13
STACK ?= websearch

ENVS := build/envs
DEV := $(ENVS)/dev/bin
SAM := SAM_CLI_TELEMETRY=0 $(ENVS)/sam/bin/sam
LAYER_SOURCES := $(shell find layers/websearch -type f -not -path '*/__pycache__/*')
SOURCE_PATH := PYTHONPATH=layers/websearch
# Two processes, for the tests that start programs of their own.
PYTEST := $(DEV)/pytest --numprocesses 2
# These watch the clock while many processes run, so nothing runs beside them.
TIMED := tests/stack/test_layer.py tests/stack/test_races.py
# These take longest, so they start first, and neither process is left to finish one alone.
LONG := $(patsubst %,tests/stack/test_%.py,manual state_machine upgrade snapstart updates tokens)
SHORT := $(filter-out $(TIMED) $(LONG),$(wildcard tests/stack/test_*.py))

# Without bytecode, each process that a test starts would compile the package again.
unexport PYTHONDONTWRITEBYTECODE
WITH_NODE24 := PATH="$(CURDIR)/build/apps/nodejs/bin:$$PATH"

.PHONY: demo test lint layer deploy test-stack test-interop test-apps bench bench-tenants soak emulator docs lock clean

# The query travels in the environment, unexpanded, so that it stays text.
unexport Q
demo: export DEMO_QUERY := $(value Q)
demo: export DEMO_KIND := $(KIND)
demo: export DEMO_WITH_NEWS := $(WITH_NEWS)
demo: export DEMO_FAIL_OVER := $(FAIL_OVER)
demo: $(ENVS)/demo/ready
	@$(SOURCE_PATH) $(ENVS)/demo/bin/python -m tests.demo

# A third process keeps two cores busy while a test waits for a deadline.
test: $(ENVS)/dev/ready
	$(DEV)/pytest --numprocesses 3 --dist worksteal

lint: $(ENVS)/dev/ready $(ENVS)/sam/ready
	$(DEV)/ruff check
	$(DEV)/ruff format --check
	$(DEV)/mypy
	$(SOURCE_PATH) $(DEV)/lint-imports --no-cache --no-logo
	$(DEV)/python -m tests.stack.sam validate --lint

layer: build/layer/ready

# SAM does not read AWS_REGION itself. PARAMETERS reaches it unsplit, so that its quotes survive.
deploy: $(ENVS)/sam/ready
	$(SOURCE_PATH) $(ENVS)/sam/bin/python -B layers/websearch/check_parameters.py \
		$(STACK) "$$PARAMETERS"
	$(SAM) build
	$(SAM) deploy --stack-name $(STACK) --resolve-s3 --capabilities CAPABILITY_IAM \
		--no-fail-on-empty-changeset $${AWS_REGION:+--region "$$AWS_REGION"} \
		$${PARAMETERS:+--parameter-overrides "$$PARAMETERS"}

test-stack: layer $(ENVS)/dev/ready $(ENVS)/sam/ready $(ENVS)/ministack/ready $(ENVS)/runtime/ready
	$(DEV)/pytest $(TIMED)
	$(PYTEST) --dist loadfile --no-loadscope-reorder $(LONG) $(SHORT)

# Needs chromium, and Node.js 22 or newer for MCP's conformance suite.
test-interop: $(ENVS)/dev/ready $(ENVS)/sam/ready $(ENVS)/ministack/ready \
		$(ENVS)/dropin/ready $(ENVS)/frameworks/ready $(ENVS)/mcp/ready build/node/ready
	$(PYTEST) --dist loadfile tests/interop

# Real applications, which take 1.4 GB. Run it for each release. Needs Python 3.11 or 3.12, and
# Node.js 24 or newer, which micromamba installs if the one on the PATH is older.
test-apps: $(ENVS)/dev/ready build/apps/open-webui/ready build/apps/librechat/ready
	$(WITH_NODE24) $(DEV)/pytest tests/apps

bench: layer $(ENVS)/dev/ready $(ENVS)/runtime/ready
	$(SOURCE_PATH) $(DEV)/python -m tests.benchmarks \
		$(if $(PEER),--peer $(PEER)) $(if $(BODY),--body $(BODY)) $(ONLY)

bench-tenants: $(ENVS)/dev/ready $(ENVS)/ministack/ready
	$(SOURCE_PATH) $(DEV)/python -m tests.benchmarks.tenants

soak: layer $(ENVS)/dev/ready $(ENVS)/runtime/ready
	$(SOURCE_PATH) $(DEV)/python -m tests.benchmarks.soak

emulator: $(ENVS)/dev/ready $(ENVS)/ministack/ready
	@$(SOURCE_PATH) $(DEV)/python -m tests.stack.playground

docs: $(ENVS)/dev/ready
	$(SOURCE_PATH) $(DEV)/python docs/generate.py
	$(SOURCE_PATH) $(DEV)/python docs/openapi.py > docs/openapi.json

# Needs uv. Add UPGRADE=--upgrade to move the pins.
LOCK := uv pip compile --quiet --universal --python-version 3.11 --generate-hashes \
	--no-header --no-annotate $(UPGRADE)
lock:
	$(LOCK) pyproject.toml -o layers/websearch/requirements.txt
	for wanted in tests/requirements/*.in; do $(LOCK) $$wanted -o $${wanted%.in}.txt || exit; done
	$(LOCK) tests/apps/open-webui.in --excludes tests/apps/open-webui-excluded.txt \
		-o tests/apps/open-webui.txt

clean:
	rm -rf build .aws-sam

build/layer/ready: $(LAYER_SOURCES)
	$(MAKE) -C layers/websearch build-Layer ARTIFACTS_DIR="$(CURDIR)/build/layer"
	@touch $@

define node_modules
	@echo "Setting up $(@D)" >&2
	@mkdir -p $(@D) && cp $^ $(@D)
	@$(1) npm ci --prefix $(@D) --loglevel error --engine-strict --ignore-scripts \
		--no-audit --no-fund --no-update-notifier
	@touch $@
endef

build/node/ready: tests/interop/node/package.json tests/interop/node/package-lock.json
	$(call node_modules)

build/apps/librechat/ready: tests/apps/node/package.json tests/apps/node/package-lock.json
	@$(WITH_NODE24) node -e 'process.exit(parseInt(process.versions.node) < 24 ? 1 : 0)' || \
		micromamba create --quiet --yes --prefix "$(CURDIR)/build/apps/nodejs" \
		--channel conda-forge nodejs=24
	$(call node_modules,$(WITH_NODE24))

# The tools pin other versions of botocore than the product does, so each has its own environment.
define environment
	@echo "Setting up $(@D)" >&2
	@$(1) -m venv --clear $(@D)
	@$(@D)/bin/python -m pip install --quiet --disable-pip-version-check \
		--require-hashes --no-deps -r $<
	@touch $@
endef

$(ENVS)/demo/ready: layers/websearch/requirements.txt
	$(call environment,$(PYTHON))

build/apps/open-webui/ready: tests/apps/open-webui.txt
	$(call environment,$(PYTHON))

# These two run the layer.
$(ENVS)/runtime/ready $(ENVS)/ministack/ready: $(ENVS)/%/ready: tests/requirements/%.txt
	$(call environment,$(PYTHON313))

$(ENVS)/%/ready: tests/requirements/%.txt
	$(call environment,$(PYTHON))
