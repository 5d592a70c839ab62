# Also the tests that need conda-forge, older kernels or a long build. Each fetches what it needs.
.PHONY: test-all
test-all: test
	@BUILD=$(BUILD) TEST_TIMEOUT=1800 tests/run host $(sort $(wildcard tests/extra/*.bats))
