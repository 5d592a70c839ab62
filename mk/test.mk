# make test [KERNELS='host 6.1 6.12 6.17 7.3'] [TESTS='tests/cli/scope.bats tests/unit/hashmap_test.c']
# Guests run the bats tests that are not tagged `host`, and the unit tests with "kernel" in their name.
# The newer kernels run only the files with "kernel" in their name, unless KERNELS is given.
NEWER_KERNELS := 6.17 7.3
EVERY_KERNEL := host 6.1 6.12 $(NEWER_KERNELS)
KERNEL_TESTS_ONLY := $(if $(KERNELS),,$(NEWER_KERNELS))
KERNELS ?= $(EVERY_KERNEL)
TESTS ?= $(sort $(wildcard tests/unit/*_test.c)) $(sort $(wildcard tests/cli/*.bats))

test_programs = $(patsubst %.c,$(1)/%,$(filter %.c,$(TESTS)))

.PHONY: test test-programs test-sanitized fixtures
test-programs: all $(call test_programs,$(BUILD))

test: test-programs fixtures man
	@BUILD=$(BUILD) ALL_KERNELS=$(if $(filter-out $(KERNELS),$(EVERY_KERNEL)),,1) KERNEL_TESTS_ONLY='$(KERNEL_TESTS_ONLY)' \
		tests/run '$(KERNELS)' $(call test_programs,$(BUILD)) $(filter %.bats,$(TESTS))

# The host's tests again, with ASan and UBSan in the commands and unit tests. The fixtures stay plain.
# The BPF object is a newer clang's, as code that compiles may still not pass the verifier.
test-sanitized: fixtures
	@mkdir -p $(BUILD)/sanitized && ln -sf -t $(BUILD)/sanitized ../fixtures ../examples
	@$(MAKE) --no-print-directory BUILD=$(BUILD)/sanitized CC=$(CLANG) CLANG=clang-19 CFLAGS='$(SANITIZE)' test-programs
	@BUILD=$(BUILD)/sanitized SANITIZED=1 \
		tests/run host $(call test_programs,$(BUILD)/sanitized) $(filter %.bats,$(TESTS))
