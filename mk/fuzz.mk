# Each tests/fuzz/NAME_fuzz.c is a libFuzzer target, in the build of mk/sanitize.mk.
#   make fuzz [FUZZ=NAME] [FUZZ_SECONDS=300]   the corpus grows in build/sanitized/corpus; findings go beside it
#   make fuzz-short                            a fixed seed and number of runs, from the seeds alone
EVERY_FUZZ := $(patsubst tests/fuzz/%_fuzz.c,%,$(wildcard tests/fuzz/*_fuzz.c))
FUZZ ?= $(EVERY_FUZZ)
FUZZ_SECONDS ?= 300
FUZZ_RUNS ?= 20000

.PHONY: fuzz fuzz-short fuzzers
fuzz: FUZZ_OPTIONS = -max_total_time=$(FUZZ_SECONDS)
fuzz: FUZZ_CORPUS = corpus
fuzz-short: FUZZ_OPTIONS = -seed=1 -runs=$(FUZZ_RUNS)
fuzz-short: FUZZ_CORPUS = scratch
fuzz fuzz-short:
	@rm -rf $(SANITIZED_BUILD)/scratch
	+@$(MAKE_SANITIZED) FUZZ_OPTIONS='$(FUZZ_OPTIONS)' FUZZ_CORPUS=$(FUZZ_CORPUS) fuzzers

fuzzers: $(FUZZ:%=fuzz-one/%)

fuzz-one/%: $(BUILD)/tests/fuzz/%_fuzz
	@mkdir -p $(BUILD)/$(FUZZ_CORPUS)/$* $(BUILD)/found
	@$< $(FUZZ_OPTIONS) -timeout=10 -close_fd_mask=3 -artifact_prefix=$(BUILD)/found/$*- \
		$(BUILD)/$(FUZZ_CORPUS)/$* $(wildcard tests/fuzz/seeds/$*) 2>$(BUILD)/$*.log || \
		{ tail -n 60 $(BUILD)/$*.log; exit 1; }
	@echo "fuzz $*: $$(tail -n 1 $(BUILD)/$*.log)"

$(EVERY_FUZZ:%=$(BUILD)/tests/fuzz/%_fuzz): %: %.o $(LIBRARY)
	$(CC) $(PK_CFLAGS) -fsanitize=fuzzer $(PK_LDFLAGS) $^ $(LIBS) -o $@

-include $(wildcard $(BUILD)/tests/fuzz/*.d)
