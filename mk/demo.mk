# `make demo` traces a toy database that has MySQL's markers.
AS_ROOT = $(if $(filter 0,$(shell id -u)),,sudo)

.PHONY: demo examples
examples: $(addprefix $(BUILD)/examples/,demo annotated read_pinned server server.bpf.o custom_labels.bpf.o)
fixtures: examples

demo: all examples
	$(AS_ROOT) $(BUILD)/bin/sdttrace usdt:mysql:update__start usdt:mysql:update__done -- $(BUILD)/examples/demo
	$(AS_ROOT) $(BUILD)/bin/sdttrace usdt:mysql:query__start --span --slowest 3 -- $(BUILD)/examples/demo
	$(AS_ROOT) $(BUILD)/bin/functrace --ip sys_close -c -- $(BUILD)/examples/demo

$(BUILD)/examples/demo $(BUILD)/examples/annotated $(BUILD)/examples/server: $(BUILD)/examples/%: examples/%.c \
		include/probekit/state.h examples/server.h
	@mkdir -p $(@D)
	$(CC) -O2 -g $(WARNINGS) -Iinclude $(LDFLAGS) $< -o $@

$(BUILD)/examples/read_pinned: examples/read_pinned.c include/probekit/pinned.h
	@mkdir -p $(@D)
	$(CC) -O2 -g $(WARNINGS) -Iinclude $(LIBRARY_FLAGS) $(LDFLAGS) $< $(call ask_modules,--libs libbpf) -o $@

$(BUILD)/examples/%.bpf.o: examples/%.bpf.c include/probekit/classifier.h examples/server.h
	@mkdir -p $(@D)
	$(CLANG) -O2 -g -target bpf $(WARNINGS) -Iinclude -c $< -o $@
