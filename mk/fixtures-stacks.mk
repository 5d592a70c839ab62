# One program with known call chains, built in each way that changes how it is unwound or named.
STACKS := $(BUILD)/fixtures/stacks
STACKS_FLAGS := -O1 -fomit-frame-pointer -Wl,--build-id,-z,lazy

$(STACKS)/chain-32: STACKS_FLAGS += -m32
$(STACKS)/chain-lld: STACKS_FLAGS += -fuse-ld=lld
$(STACKS)/chain-fixed: STACKS_FLAGS += -no-pie
$(STACKS)/chain-debug-frame: STACKS_FLAGS += -g -fno-asynchronous-unwind-tables
$(STACKS)/chain-no-rules: STACKS_FLAGS += -fno-asynchronous-unwind-tables -fno-omit-frame-pointer
$(STACKS)/chain-stripped: STACKS_FLAGS += -s
STACKS_CHAINS := $(addprefix $(STACKS)/chain,-plain -32 -lld -fixed -debug-frame -no-rules -stripped)

$(STACKS_CHAINS): tests/fixtures/stacks/chain.c
	@mkdir -p $(@D)
	gcc $(STACKS_FLAGS) $< -o $@

$(STACKS)/%.so: tests/fixtures/stacks/plugin.c
	@mkdir -p $(@D)
	gcc $(STACKS_FLAGS) -shared -fPIC -DINNER=$*_inner $< -o $@

$(STACKS)/chain-%.debug: $(STACKS)/chain-%
	objcopy --only-keep-debug $< $@

.PHONY: fixtures fixtures-stacks
fixtures: fixtures-stacks
fixtures-stacks: $(STACKS_CHAINS) $(addprefix $(STACKS)/,first.so second.so chain-plain.debug chain-lld.debug)
