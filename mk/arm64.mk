# `make arm64` cross-builds the commands and the fixtures into build/arm64, for tests/vm/guest.
# `make arm64 ARM64_GOALS=dist` packs the commands for that machine.
ARM64_GOALS ?= test-programs fixtures man

.PHONY: arm64
arm64:
	@tests/vm/cross $(MAKE) --no-print-directory BUILD=$(BUILD)/arm64 ARCH=arm64 CC=gcc CLANG=clang \
		TESTS='$(wildcard tests/unit/*kernel*_test.c)' $(ARM64_GOALS)
