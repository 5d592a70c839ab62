# make bench [ROWS='count stream'] [ROUNDS=21]: see docs/performance.md.
BENCH := $(BUILD)/bench
BENCH_CC := gcc -O2 -g -D_GNU_SOURCE -Wall -Wextra
BENCH_TOOLS := $(BENCH)/floor $(BENCH)/measure
BENCH_PROGRAMS := $(BENCH_TOOLS) $(addprefix $(BENCH)/,workload many-100 many-10000 many-symbols-100000 \
	many-symbols-1000000)

.PHONY: bench bench-programs
bench-programs: all $(BENCH_PROGRAMS) $(BUILD)/fixtures/cli/cluster.tar

bench: bench-programs
	@BUILD=$(BUILD) tests/bench/run $(ROWS)

$(BENCH_TOOLS): $(BENCH)/%: $(BUILD)/tests/bench/%.o $(LIBRARY) | $(BENCH)/
	$(CC) $(PK_CFLAGS) $(PK_LDFLAGS) $^ $(LIBS) -o $@

$(BENCH)/workload: tests/bench/workload.c | $(BENCH)/
	$(BENCH_CC) -fno-omit-frame-pointer $< -o $@

$(BENCH)/many-symbols-%: tests/bench/many.c | $(BENCH)/
	$(BENCH_CC) -DSYMBOLS=$* $< -o $@

$(BENCH)/many-%: tests/bench/many.c | $(BENCH)/
	$(BENCH_CC) -DFUNCTIONS=$* $< -o $@

$(BENCH)/:
	@mkdir -p $@

-include $(BENCH_TOOLS:$(BENCH)/%=$(BUILD)/tests/bench/%.d)
