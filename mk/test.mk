# make test [KERNELS='host 6.1 arm64-6.12'] [TESTS='tests/cli/scope.bats tests/unit/hashmap_test.c']
# Guests run the bats tests that are not tagged `host`, and the unit tests with "kernel" in their name.
EVERY_KERNEL := host 6.1 6.12
KERNELS ?= $(EVERY_KERNEL)
TESTS ?= $(sort $(wildcard tests/unit/*_test.c)) $(sort $(wildcard tests/cli/*.bats))
# KERNEL:PATTERN runs there only the files whose names, without .bats, match that pattern of bash's.
NEWER_KERNELS := 6.17:*kernel* 6.18:kernel-nops newest:*kernel*
SHORT_ARM64 := arm64-6.12:@(arm64|markers|gates|stacks|tags|kernel_*)

# There, a test that every kernel skips has failed. Later releases lack a few of the programs that tests need.
IS_DEBIAN_12 := $(shell grep -sx VERSION_CODENAME=bookworm /etc/os-release)
test_programs = $(patsubst %.c,$(1)/%,$(filter %.c,$(TESTS)))
run_tests = BUILD=$(1) tests/run '$(2)' $(call test_programs,$(1)) $(filter %.bats,$(TESTS))

.PHONY: test test-programs fixtures
test-programs: all $(call test_programs,$(BUILD))

test: test-programs fixtures man $(if $(filter arm64-%,$(KERNELS)),arm64)
	@ALL_KERNELS=$(if $(filter-out $(KERNELS),$(EVERY_KERNEL)),,$(IS_DEBIAN_12)) $(call run_tests,$(BUILD),$(KERNELS))

# The host's tests leave a core idle, which the short arm64 run takes.
.PHONY: test-ci
test-ci:
	@$(MAKE) --no-print-directory test KERNELS='$(SHORT_ARM64) $(EVERY_KERNEL)'
