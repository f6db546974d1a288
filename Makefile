# Every target first installs what it needs. `make build` leaves the programs in build/release/bin.
.PHONY: build test check demo lint clean setup packages sanitize library-tests program-tests \
  configure-release configure-sanitize

JOBS ?= $(shell nproc)
CONFIGURE = cmake -S . -G Ninja --log-level=WARNING -DZIPFLOW_WERROR=$(if $(filter true,$(CI)),ON,OFF)
# Every step has stretches that use one core or only the network, so independent ones run side by side.
TOGETHER = --no-print-directory --keep-going --output-sync --jobs

build: configure-release
	cmake --build build/release -j $(JOBS)

test:
	@$(MAKE) $(TOGETHER) library-tests program-tests

# The tests and the static checks.
check:
	@$(MAKE) $(TOGETHER) library-tests program-tests lint

library-tests: sanitize setup
	ctest --test-dir build/sanitize --output-on-failure --no-tests=error -j $(JOBS)

program-tests: build
	.venv/bin/python -m pytest -q

demo: build
	@.venv/bin/python scripts/demo.py

# clang-tidy reads the compile commands and the generated sources of both builds.
lint: configure-release configure-sanitize
	@scripts/setup lint
	nice scripts/lint

# The C++ tests, under AddressSanitizer and UndefinedBehaviorSanitizer, and some under ThreadSanitizer too.
sanitize: configure-sanitize
	cmake --build build/sanitize -j $(JOBS)

configure-release: setup
	$(CONFIGURE) -B build/release -DCMAKE_BUILD_TYPE=Release -DZIPFLOW_TESTS=OFF

configure-sanitize: packages
	$(CONFIGURE) -B build/sanitize -DCMAKE_BUILD_TYPE=None -DCMAKE_CXX_FLAGS=-Og -DZIPFLOW_SANITIZE=ON \
	  -DZIPFLOW_TESTS=ON -DZIPFLOW_APPS=OFF -DZIPFLOW_BENCH=OFF -DZIPFLOW_EXAMPLES=OFF

setup: packages
	@scripts/setup

packages:
	@scripts/setup packages

clean:
	rm -rf build .mypy_cache .pytest_cache .ruff_cache
