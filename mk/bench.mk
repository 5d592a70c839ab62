# make bench [ROWS='count stream'] [ROUNDS=21]: see docs/performance.md.
BENCH := $(BUILD)/bench
BENCH_CC := gcc -O2 -g -D_GNU_SOURCE -Wall -Wextra
BENCH_TOOLS := $(BENCH)/floor $(BENCH)/measure $(BENCH)/history
BENCH_PROGRAMS := $(BENCH_TOOLS) $(addprefix $(BENCH)/,workload many-100 many-10000 many-symbols-100000 \
	many-symbols-1000000 workload-otel workload-go classifier.bpf.o stream.bpf.o)

.PHONY: bench bench-programs
bench-programs: all $(BENCH_PROGRAMS) $(BUILD)/fixtures/cli/cluster.tar

bench: bench-programs
	@BUILD=$(BUILD) tests/bench/run $(ROWS)

$(BENCH_TOOLS): $(BENCH)/%: $(BUILD)/tests/bench/%.o $(LIBRARY) | $(BENCH)/
	$(CC) $(PK_CFLAGS) $(PK_LDFLAGS) $^ $(LIBS) -o $@

$(BENCH)/workload: tests/bench/workload.c | $(BENCH)/
	$(BENCH_CC) -fno-omit-frame-pointer $< -o $@

$(BENCH)/workload-otel: tests/bench/workload.c tests/bench/labelled/otel.c tests/fixtures/labels/writer.c | $(BENCH)/
	$(BENCH_CC) -fno-omit-frame-pointer $^ -o $@

$(BENCH)/workload-go: tests/bench/labelled/workload.go tests/bench/workload.c | $(BENCH)/
	CC=gcc GOCACHE=$(abspath $(BUILD))/go-cache go build -o $@ $<

$(BENCH)/classifier.bpf.o: examples/custom_labels.bpf.c include/probekit/classifier.h | $(BENCH)/
	$(CLANG) -O2 -g -target bpf -Iinclude -c $< -o $@

$(BENCH)/stream.bpf.o: tests/bench/stream.bpf.c include/records.h | $(BENCH)/
	$(CLANG) $(BPF_FLAGS) $(BPF_CODE_FLAGS) -c $< -o $@

$(BENCH)/many-symbols-%: tests/bench/many.c | $(BENCH)/
	$(BENCH_CC) -DSYMBOLS=$* $< -o $@

$(BENCH)/many-%: tests/bench/many.c | $(BENCH)/
	$(BENCH_CC) -DFUNCTIONS=$* $< -o $@

$(BENCH)/:
	@mkdir -p $@

-include $(BENCH_TOOLS:$(BENCH)/%=$(BUILD)/tests/bench/%.d)
