# Every target first installs what it needs. `make build` leaves the programs in build/release/bin.
.PHONY: build test demo lint clean setup sanitize library-tests program-tests

JOBS ?= $(shell nproc)
CONFIGURE = cmake -S . -G Ninja --log-level=WARNING -DZIPFLOW_WERROR=$(if $(filter true,$(CI)),ON,OFF)

build: setup
	$(CONFIGURE) -B build/release -DCMAKE_BUILD_TYPE=Release -DZIPFLOW_TESTS=OFF
	cmake --build build/release -j $(JOBS)

# The C++ tests, under AddressSanitizer and UndefinedBehaviorSanitizer.
sanitize: setup
	$(CONFIGURE) -B build/sanitize -DCMAKE_BUILD_TYPE=None -DCMAKE_CXX_FLAGS=-O1 -DZIPFLOW_SANITIZE=ON \
	  -DZIPFLOW_TESTS=ON -DZIPFLOW_APPS=OFF -DZIPFLOW_BENCH=OFF -DZIPFLOW_EXAMPLES=OFF
	cmake --build build/sanitize -j $(JOBS)

# The Python tests use one core, so they run beside the others.
test: build sanitize
	@$(MAKE) --no-print-directory --keep-going --output-sync -j 2 library-tests program-tests

library-tests:
	ctest --test-dir build/sanitize --output-on-failure --no-tests=error -j $(JOBS)

program-tests:
	.venv/bin/python -m pytest -q

demo: build
	@.venv/bin/python scripts/demo.py

# clang-tidy reads the compile commands and the generated sources of both builds.
lint: build sanitize
	@scripts/setup lint
	scripts/lint

setup:
	@scripts/setup

clean:
	rm -rf build .mypy_cache .pytest_cache .ruff_cache
