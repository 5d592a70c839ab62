# Every kernel and machine, and the tests that need conda-forge or a long build. Each fetches what it needs.
.PHONY: test-all test-kernels test-extra
# It takes so long that each part runs even if an earlier one has failed.
test-all: export TEST_RETRIES ?= 3
test-all:
	@failed=; for goal in test-kernels test-sanitized test-extra; do \
		$(MAKE) --no-print-directory $$goal || failed="$$failed $$goal"; \
	done; [ -z "$$failed" ] || { echo "FAILED:$$failed"; exit 1; }

test-kernels:
	@$(MAKE) --no-print-directory test KERNELS='host arm64-6.12 arm64-6.1 6.1 6.12 $(NEWER_KERNELS)'

EXTRA_TESTS ?= $(sort $(wildcard tests/extra/*.bats))
test-extra: test-programs fixtures man
	@BUILD=$(BUILD) TEST_TIMEOUT=3600 tests/run 'host 6.12:manual' $(EXTRA_TESTS)
