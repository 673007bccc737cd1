PYTHON ?= python3
BIN := .venv/bin
STUBS ?= services

.PHONY: demo cluster test lint stubs graphs chromium

demo: .venv/installed
	@$(BIN)/nextpaper demo

cluster: .venv/installed-dev
	@exec $(BIN)/python -m deploy.local $(ARGS)

# The tests install the servers that they start. To leave those out: make test ARGS='-m "not cluster"'
test: .venv/installed-dev chromium
	$(BIN)/pytest $(ARGS)

chromium:
	@if command -v chromium >/dev/null; then :; \
	elif [ "$$(id -u)" = 0 ] && command -v apt-get >/dev/null; then \
		apt-get -qq update && DEBIAN_FRONTEND=noninteractive \
		apt-get -qq install --no-install-recommends chromium >/dev/null; \
	else echo "The web tests need chromium on the PATH; on Debian: sudo apt-get install chromium" >&2; fi

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	$(BIN)/buf lint protos
	@fresh=$$(mktemp -d) && trap 'rm -r $$fresh' EXIT && $(MAKE) -s stubs STUBS=$$fresh && \
		diff -r -x __pycache__ -x __init__.py $$fresh/nextpaper/v1 services/nextpaper/v1

stubs: .venv/installed-dev
	$(BIN)/python -m grpc_tools.protoc -I protos --plugin=$(BIN)/protoc-gen-mypy \
		--python_out=$(STUBS) --mypy_out=quiet:$(STUBS) protos/nextpaper/v1/*.proto
	$(BIN)/python -m grpc_tools.protoc -I protos --grpc_python_out=$(STUBS) \
		$$(grep -l '^service' protos/nextpaper/v1/*.proto)

graphs: .venv/installed-dev
	$(BIN)/python -W ignore -m nextpaper_model.dtc.tracing

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/pip install --quiet --constraint constraints.txt --editable .
	@touch $@

.venv/installed-dev: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[cluster,dev]'
	@touch $@ .venv/installed
