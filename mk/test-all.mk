# Every kernel and machine, and the tests that need conda-forge or a long build. Each fetches what it needs.
.PHONY: test-all test-extra
test-all:
	@$(MAKE) --no-print-directory test KERNELS='host arm64-6.12 arm64-6.1 6.1 6.12 $(NEWER_KERNELS)'
	@$(MAKE) --no-print-directory test-sanitized
	@$(MAKE) --no-print-directory test-extra

EXTRA_TESTS ?= $(sort $(wildcard tests/extra/*.bats))
test-extra: test-programs fixtures man
	@BUILD=$(BUILD) TEST_TIMEOUT=3600 tests/run host $(EXTRA_TESTS)
