# `make lint-bpf` prints each BPF program's call depth and stack, for each compiler and machine. It fails unless the
# function that calls the sources of state has room to call a user's classifier too.
CLASSIFIER_CALLER := pk_fill_state
# The classifier's own 256 bytes, and 32 for the function that reads memory for it.
CLASSIFIER_STACK := 288
BPF_LINTS := $(foreach compiler,clang clang-19,lint-bpf/$(compiler)/x86 lint-bpf/$(compiler)/arm64)

.PHONY: lint lint-bpf
lint: lint-bpf
lint-bpf: $(BPF_LINTS)

lint-bpf/%: override ARCH = $(*F)
lint-bpf/%: ASSEMBLY = $(BUILD)/lint/bpf/$(*D)-$(*F).s
lint-bpf/%: FORCE
	@mkdir -p $(dir $(ASSEMBLY))
	@$(*D) $(BPF_FLAGS) $(BPF_CODE_FLAGS) -fstack-usage -S $(BPF_SOURCE) -o $(ASSEMBLY)
	@table=$$(.ci/check-bpf-stack $(CLASSIFIER_CALLER) $(CLASSIFIER_STACK) $(ASSEMBLY) $(ASSEMBLY:.s=.su)); \
		status=$$?; printf 'BPF stack with %s for %s:\n%s\n' $(*D) $(*F) "$$table"; exit $$status
