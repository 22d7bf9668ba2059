# Each target builds the virtual environment that it needs. PYTHON picks the interpreter.
PYTHON ?= python3
BIN := .venv/bin
BENCH_BIN := .venv-bench/bin
NEWER_PYTHON ?= python3.13
UV := $(BIN)/uv
PORT ?= 8000
MICROMAMBA ?= micromamba
WEB_RUNTIME := examples/web/node_modules/web.stamp
CPP_LIBRARIES := $(CURDIR)/build/cpp-libraries
KERNEL_TESTS := tests/reliability/test_fuzz_arrays.py tests/suppression tests/geometry tests/heads \
	tests/test_direct.py tests/test_lanes.py tests/test_threads.py tests/test_preprocessing.py

.PHONY: web cpp test-web test-cpp
.PHONY: demo test test-bounds lint format bench clean
.PHONY: dist test-install test-oldest test-newer test-avx2

demo: .venv/demo.stamp
	$(BIN)/boxcull postprocess examples/coffee-yolov8n.npz --image examples/coffee.png --draw out/demo.jpg

test: .venv/test.stamp
	$(BIN)/pytest $(ARGS)

# Kernels check no bounds, so the tests that drive them run again with every access checked.
test-bounds: .venv/test.stamp
	NUMBA_BOUNDSCHECK=1 $(BIN)/pytest --numprocesses=auto $(KERNEL_TESTS) $(ARGS)

test-install: .venv/install.stamp
	$(BIN)/pytest --confcutdir=tests/packaging tests/packaging $(ARGS)

test-oldest: .venv-oldest/test.stamp
	.venv-oldest/bin/pytest $(ARGS)

test-newer: .venv-newer/test.stamp
	.venv-newer/bin/pytest $(ARGS)

# Given a name alone, Numba still uses every feature of the processor at hand.
test-avx2: .venv/test.stamp
	NUMBA_CPU_NAME=haswell NUMBA_CPU_FEATURES= $(BIN)/pytest \
		tests/test_lanes.py tests/suppression/test_greedy.py tests/heads/test_yolo.py $(ARGS)

dist: .venv/install.stamp
	$(UV) build --quiet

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

web: $(WEB_RUNTIME)
	$(PYTHON) -m http.server $(PORT) --bind 127.0.0.1 --directory examples/web

test-web: $(WEB_RUNTIME) .venv/browser.stamp
	$(BIN)/pytest tests/examples/test_web.py $(ARGS)

cpp: build/cpp/detect
	build/cpp/detect "$(or $(MODEL),$(error Name an embedded model, as in make cpp MODEL=ready.onnx))" "$(or $(PHOTO),examples/coffee.png)" $(ARGS)

test-cpp: build/cpp/detect .venv/test.stamp
	$(BIN)/pytest tests/examples/test_cpp.py $(ARGS)

clean:
	rm -rf .venv .venv-bench .venv-oldest .venv-newer out build dist examples/web/node_modules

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

.venv/install.stamp: .venv/pip.stamp pyproject.toml
	$(BIN)/python -m pip install --quiet --group install
	@touch $@

# The test tools have no floors. They come second, and may not replace the versions under test.
.venv-oldest/test.stamp: .venv/install.stamp
	$(UV) venv --quiet --clear --python $(BIN)/python $(@D)
	$(UV) pip install --quiet --python $(@D) --resolution lowest-direct --editable . \
		--requirements pyproject.toml --extra all
	$(UV) pip freeze --quiet --python $(@D) --exclude-editable > $(@D)/floors.txt
	$(UV) pip install --quiet --python $(@D) --constraints $(@D)/floors.txt --group test
	@touch $@

.venv-newer/test.stamp: .venv/install.stamp
	$(UV) venv --quiet --clear --python $(NEWER_PYTHON) $(@D)
	$(UV) pip install --quiet --python $(@D) --editable '.[all]' --group test
	@touch $@

# Playwright drives the Chromium that is installed, and downloads none.
.venv/browser.stamp: .venv/test.stamp
	$(BIN)/python -m pip install --quiet --group browser
	@touch $@

$(WEB_RUNTIME): examples/web/package.json
	cd examples/web && npm install --no-package-lock --ignore-scripts --no-audit --no-fund
	@touch $@

build/cpp-libraries.stamp: examples/cpp/environment.yml
	@command -v $(MICROMAMBA) >/dev/null || { echo "Install micromamba, or build with your own libraries: see docs/deployment.md" >&2; exit 1; }
	$(MICROMAMBA) create --quiet --yes --prefix "$(CPP_LIBRARIES)" --file $<
	@touch $@

# These libraries need their own libstdc++, which may be newer than the compiler's.
build/cpp/detect: build/cpp-libraries.stamp examples/cpp/detect.cpp examples/cpp/CMakeLists.txt
	cmake -S examples/cpp -B $(@D) --log-level=WARNING -DCMAKE_PREFIX_PATH="$(CPP_LIBRARIES)" \
		-DCMAKE_EXE_LINKER_FLAGS='-L"$(CPP_LIBRARIES)/lib"' -DCMAKE_BUILD_RPATH="$(CPP_LIBRARIES)/lib"
	MAKEFLAGS=--silent cmake --build $(@D)
	@touch $@

# The peers bring PyTorch, so they stay out of .venv.
.venv-bench/bench.stamp: .venv-bench/pip.stamp pyproject.toml benchmarks/requirements-no-deps.txt
	$(BENCH_BIN)/python -m pip install --quiet --editable '.[all]' --group peers
	$(BENCH_BIN)/python -m pip install --quiet --no-deps -r benchmarks/requirements-no-deps.txt
	@touch $@
