# Each target builds the virtual environment that it needs. PYTHON picks the interpreter.
PYTHON ?= python3
BIN := .venv/bin
BENCH_BIN := .venv-bench/bin

.PHONY: demo test lint format bench clean

demo: .venv/demo.stamp
	$(BIN)/boxcull postprocess examples/coffee-yolov8n.npz --image examples/coffee.png --draw out/demo.jpg

test: .venv/test.stamp
	$(BIN)/pytest $(ARGS)

lint: .venv/lint.stamp
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: .venv/lint.stamp
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

bench: .venv-bench/bench.stamp
	$(BENCH_BIN)/python -m benchmarks $(ARGS)

clean:
	rm -rf .venv .venv-bench out

# pip has had --group since 25.1.
.venv/pip.stamp .venv-bench/pip.stamp:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "boxcull needs Python 3.11 or later: name one, as in make PYTHON=python3.12")'
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet 'pip>=25.1'
	@touch $@

.venv/demo.stamp: .venv/pip.stamp pyproject.toml
	$(BIN)/python -m pip install --quiet --editable '.[cli,images]'
	@touch $@

.venv/test.stamp: .venv/pip.stamp pyproject.toml
	$(BIN)/python -m pip install --quiet --editable '.[all]' --group test
	@touch $@

.venv/lint.stamp: .venv/test.stamp
	$(BIN)/python -m pip install --quiet --group lint
	@touch $@

# The peers bring PyTorch, so they stay out of .venv.
.venv-bench/bench.stamp: .venv-bench/pip.stamp pyproject.toml benchmarks/requirements-no-deps.txt
	$(BENCH_BIN)/python -m pip install --quiet --editable '.[all]' --group peers
	$(BENCH_BIN)/python -m pip install --quiet --no-deps -r benchmarks/requirements-no-deps.txt
	@touch $@
