# The commands, the unit tests and the fuzz targets with ASan and UBSan, in one build. The fixtures stay plain.
# The BPF object is a newer clang's, as code that compiles may still not pass the verifier.
SANITIZED_BUILD := $(BUILD)/sanitized
SANITIZE := -O1 -g -fno-omit-frame-pointer -fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all
MAKE_SANITIZED = $(MAKE) --no-print-directory BUILD=$(SANITIZED_BUILD) CC=$(CLANG) CLANG=clang-19 CFLAGS='$(SANITIZE)'
# The unit tests, and the command tests of damaged input and of each kind of trace.
SHORT_SANITIZED := host:@(*_test|errors|untrusted|tracereport|changed-files|markers|spans|stacks|expressions|classifiers)

.PHONY: sanitized test-sanitized test-sanitized-short
sanitized: fixtures
	@mkdir -p $(SANITIZED_BUILD) && ln -sf -t $(SANITIZED_BUILD) ../fixtures ../examples
	+@$(MAKE_SANITIZED) test-programs

test-sanitized: sanitized
	@SANITIZED=1 $(call run_tests,$(SANITIZED_BUILD),host)

test-sanitized-short: sanitized
	@SANITIZED=1 $(call run_tests,$(SANITIZED_BUILD),$(SHORT_SANITIZED))
