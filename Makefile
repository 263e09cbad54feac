PYTHON ?= python3
BIN := .venv/bin
NODES ?= 2
IMAGE ?= registry.example/opmedic:0.3.0
# The first that is installed and works: a docker client may have no engine behind it.
ENGINE ?= $(shell for it in docker podman buildah; do $$it info >/dev/null 2>&1 && echo $$it && break; done)

.PHONY: image manifests demo test test-oldest test-real cluster soak bench lint

demo: .venv/.has-sandbox
	@$(BIN)/opmedic demo

image:
	$(or $(ENGINE),$(error no working docker, podman or buildah was found)) build $(BUILD_FLAGS) --tag $(IMAGE) .

manifests: .venv/.has-sandbox
	@$(BIN)/python -m manifests

test: .venv/.has-test
	$(BIN)/pytest -n 2 --dist loadfile

# Only the tests whose result can depend on the API server's version.
test-oldest: .venv/.has-test
	OPMEDIC_SANDBOX_KUBERNETES=1.22 $(BIN)/pytest -n 2 --dist loadfile -m "api_server and not any_version"

# These two need root. Scenarios whose programs were not supplied are skipped, and listed.
# Each worker has a cluster of its own. One that is running already takes only one worker, and
# one with OLM or Knative keeps two cores busy.
ONE_CLUSTER = $(OPMEDIC_SANDBOX_CLUSTER)$(OPMEDIC_SANDBOX_OLM)$(OPMEDIC_SANDBOX_KNATIVE)
test-real: .venv/.has-real
	@$(BIN)/python -m tests.real.cluster --check
	$(BIN)/pytest tests/real -rfEs -n $(if $(ONE_CLUSTER),0,2) --dist loadfile

cluster: .venv/.has-real
	@$(BIN)/python -m tests.real.cluster --nodes $(NODES)

soak: .venv/.has-test
	$(BIN)/pytest tests/faults tests/core/dumps/test_fuzz.py --soak
	$(BIN)/python -m tests.mutations

bench: .venv/.has-bench
	$(BIN)/python -m benchmarks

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
