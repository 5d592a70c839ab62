# Programs with known counts, for the tests of filters, totals, gates, spans and stacks.
QUERIES_SOURCE := tests/fixtures/queries
QUERIES := $(BUILD)/fixtures/queries
QUERIES_PLAIN := $(addprefix $(QUERIES)/,callers filters gates spans tallies)
QUERIES_CALLERS := $(addprefix $(QUERIES)/callers-,fp 32 stripped)

$(QUERIES)/callers-fp: QUERIES_FLAGS := -fno-omit-frame-pointer
$(QUERIES)/callers-32: QUERIES_FLAGS = $(CLI_M32)
$(QUERIES)/callers-stripped: QUERIES_FLAGS := -s

$(QUERIES_PLAIN): $(QUERIES)/%: $(QUERIES_SOURCE)/%.c
$(QUERIES_CALLERS): $(QUERIES_SOURCE)/callers.c
$(QUERIES_PLAIN) $(QUERIES_CALLERS): tests/fixtures/cli/fixture.h
	@mkdir -p $(@D)
	$(CLI_CC) $(QUERIES_FLAGS) $(filter %.c,$^) -o $@

.PHONY: fixtures fixtures-queries
fixtures: fixtures-queries
fixtures-queries: $(QUERIES_PLAIN) $(QUERIES_CALLERS)
