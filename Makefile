# Every target first installs what it needs. `make build` leaves the programs in build/release/bin, and the
# Python package importable in .venv.
.PHONY: build test check demo wheel archive lint clean setup setup-test sanitize library-tests \
  program-tests torch-tests configure-release configure-sanitize fuzz fuzz-archive fuzz-build

JOBS ?= $(shell nproc)
CONFIGURE = cmake -S . -G Ninja --log-level=WARNING -DZIPFLOW_WERROR=$(if $(filter true,$(CI)),ON,OFF)
# Every step has stretches that use one core or only the network, so independent ones run side by side.
TOGETHER = --no-print-directory --keep-going --output-sync --jobs

build: configure-release
	cmake --build build/release -j $(JOBS)
	@.venv/bin/python scripts/link_package.py build/release/python

wheel: setup
	.venv/bin/python -m pip wheel --no-deps --no-cache-dir --wheel-dir dist .

archive: build
	cpack --config build/release/CPackConfig.cmake -B build/archive
	mkdir -p dist && mv build/archive/*.tar.gz dist

test:
	@$(MAKE) $(TOGETHER) library-tests program-tests torch-tests

# The tests and the static checks.
check:
	@$(MAKE) $(TOGETHER) library-tests program-tests torch-tests lint

# The tests of plug-ins use the release build's zipflow-cc.
library-tests: sanitize build
	ctest --test-dir build/sanitize --output-on-failure --no-tests=error -j $(JOBS)

program-tests: build setup-test
	.venv/bin/python -m pytest -q --numprocesses $(JOBS) --dist loadfile

# Where scripts/setup gave PyTorch a Python of its own, that one borrows pytest and the package from here. Its
# C++ library is loaded first, or the package would bring in the system's, which is too old for it.
torch-tests: build setup-test
	[ ! -e .venv/torch/.installed ] || LD_PRELOAD=$(CURDIR)/.venv/torch/lib/libstdc++.so.6 \
	  PYTHONPATH=$(CURDIR)/build/release/python:$$(echo $(CURDIR)/.venv/lib/*/site-packages) \
	  .venv/torch/bin/python -m pytest -q tests/python/test_torch.py tests/docs -k 'torch or frameworks'

demo: build
	@.venv/bin/python scripts/demo.py

# clang-tidy reads the compile commands and the generated sources of both builds.
lint: configure-release configure-sanitize setup-test
	@scripts/setup lint
	nice scripts/lint

# The C++ tests, under AddressSanitizer and UndefinedBehaviorSanitizer, and some under ThreadSanitizer too.
sanitize: configure-sanitize
	cmake --build build/sanitize -j $(JOBS) --target tests/all

configure-release: setup
	$(CONFIGURE) -B build/release -DCMAKE_BUILD_TYPE=Release -DZIPFLOW_TESTS=OFF -DZIPFLOW_PYTHON_MODULE=ON

TESTS_ONLY = -DCMAKE_BUILD_TYPE=None -DZIPFLOW_TESTS=ON -DZIPFLOW_APPS=ON -DZIPFLOW_ZFZIP=OFF -DZIPFLOW_BENCH=OFF \
  -DZIPFLOW_EXAMPLES=OFF -DZIPFLOW_LLVM=OFF -DZIPFLOW_INSTALL=OFF

configure-sanitize: setup
	$(CONFIGURE) -B build/sanitize $(TESTS_ONLY) -DCMAKE_CXX_FLAGS=-Og -DZIPFLOW_SANITIZE=ON

# Each of FUZZ_TARGETS, or every target, for FUZZ_SECONDS, and JOBS of them at a time.
FUZZ_SECONDS ?= 600
fuzz: fuzz-build
	tests/fuzz/run $(FUZZ_SECONDS) $(JOBS) $(FUZZ_TARGETS)

# All that tests/fuzz/run needs on a machine with no compiler. A second of fuzzing compiles the kernels.
fuzz-archive: fuzz-build
	tests/fuzz/run 1 $(JOBS)
	mkdir -p dist build/fuzz/lib && rm -f build/fuzz/lib/*.so.*
	ldd build/fuzz/bin/zipflow-fuzz | awk '$$3 ~ /^\// && $$3 !~ /\.\.\/lib\// && $$1 !~ /^lib(c|m|resolv)\./ { print $$3 }' | \
	  xargs -r cp -t build/fuzz/lib
	tar czf dist/zipflow-fuzz.tar.gz --owner=0 --group=0 tests/fuzz/run tests/fuzz/inputs tests/support/emulated \
	  $(addprefix build/fuzz/,bin/zipflow-fuzz lib tests/kernels corpus)

fuzz-build:
	@scripts/setup fuzz
	$(CONFIGURE) -B build/fuzz $(TESTS_ONLY) -DCMAKE_CXX_COMPILER=clang++-19 \
	  -DCMAKE_CXX_FLAGS='-O1 -gline-tables-only' -DZIPFLOW_FUZZ=ON -DZIPFLOW_WERROR=OFF
	cmake --build build/fuzz -j $(JOBS) --target zipflow-fuzz

setup:
	@scripts/setup

setup-test: setup
	@scripts/setup test

clean:
	rm -rf build dist .mypy_cache .pytest_cache .ruff_cache
