# Programs for the tests of DWARF, annotations and machine code. NAME-A-B is NAME.c built with the flags of A and B.
DWARF_SOURCE := tests/fixtures/dwarf
DWARF := $(BUILD)/fixtures/dwarf

DWARF_FLAGS_O0 := -O0
DWARF_FLAGS_v4 := -gdwarf-4 -gz
DWARF_FLAGS_32 := -m32
DWARF_FLAGS_nopie := -fno-pie -no-pie
DWARF_FLAGS_lld := -fuse-ld=lld
DWARF_FLAGS_mold := -fuse-ld=mold
DWARF_FLAGS_lto := -flto -ffunction-sections -fdata-sections -Wl,--gc-sections
DWARF_FLAGS_g0 := -g0
DWARF_FLAGS_g1 := -g1
DWARF_FLAGS_stripped := -s
DWARF_FLAGS_fp := -fno-omit-frame-pointer
DWARF_FLAGS_c99 := -std=c99 -pedantic -Werror
DWARF_FLAGS_cxx := -x c++ -std=c++11 -pedantic -Werror
DWARF_FLAGS_so := -DLIBRARY -shared -fPIC -Wl,-z,text
DWARF_FLAGS_ie := -ftls-model=initial-exec
DWARF_FLAGS_desc := -mtls-dialect=gnu2
DWARF_FLAGS_arm64 := --target=aarch64-linux-gnu -ffreestanding -funwind-tables -nostdlib -fuse-ld=lld
DWARF_FLAGS_bare := -DLIBRARY -static -Wl,-e,annotate

DWARF_C := $(addprefix $(DWARF)/, \
	calls-gcc calls-gcc-O0 calls-gcc-v4-nopie calls-gcc-32 calls-gcc-32-O0 calls-gcc-lto calls-gcc-g1 calls-clang \
	calls-clang-O0 calls-clang-32 calls-clang-arm64-O0 \
	flow-gcc flow-gcc-nopie flow-gcc-32 flow-gcc-fp flow-clang flow-clang-arm64-so \
	globals-gcc globals-gcc-v4-nopie globals-gcc-32 globals-gcc-g0 globals-clang globals-clang-lld-lto \
	locals-gcc-so locals-gcc-so-ie locals-gcc-so-desc \
	annotations-gcc-c99-stripped annotations-gcc-cxx-lto-nopie annotations-gcc-mold-lto annotations-gcc-32 \
	annotations-clang-c99-lld-lto-stripped annotations-clang-cxx annotations-gcc-so-stripped \
	annotations-gcc-so-32 annotations-clang-so-lld annotations-gcc-so-mold annotations-clang-arm64-so \
	annotations-clang-arm64-bare)
DWARF_CXX := $(addprefix $(DWARF)/,objects-gcc objects-gcc-O0 objects-clang objects-clang-O0)

fixtures: fixtures-dwarf
.PHONY: fixtures-dwarf
fixtures-dwarf: $(DWARF_C) $(DWARF_CXX) $(addprefix $(DWARF)/,globals-dwz flow-stripped host deep annotated)

dwarf_words = $(subst -, ,$(notdir $(1)))
dwarf_flags = -O2 -g -Wall -Wextra -Iinclude $(foreach word,$(call dwarf_words,$@),$(DWARF_FLAGS_$(word)))
$(foreach program,$(DWARF_C),$(eval $(program): $(DWARF_SOURCE)/$(firstword $(call dwarf_words,$(program))).c))
$(filter $(DWARF)/globals-%,$(DWARF_C)): $(DWARF_SOURCE)/neighbour.c
$(filter $(DWARF)/annotations-%,$(DWARF_C)): include/probekit/state.h

# Without this, gcc 12 crashes on the call of an ms_abi function.
$(DWARF)/calls-gcc-lto: DWARF_FLAGS_lto += -maccumulate-outgoing-args

$(DWARF_C): | $(DWARF)/
	$(word 2,$(call dwarf_words,$@)) $(dwarf_flags) $(filter %.c,$^) -o $@

$(DWARF_CXX): $(DWARF_SOURCE)/objects.cc | $(DWARF)/
	$(if $(findstring -clang,$(@F)),clang++,g++ -fno-ipa-sra) $(dwarf_flags) $< -o $@

$(DWARF)/:
	@mkdir -p $@

$(DWARF)/host: $(DWARF_SOURCE)/host.c | $(DWARF)/
	gcc -O2 $< -o $@

$(DWARF)/annotated: examples/annotated.c include/probekit/state.h | $(DWARF)/
	gcc -O2 -Wall -Wextra -Iinclude $< -o $@

$(DWARF)/flow-stripped: $(DWARF)/flow-gcc
	strip $< -o $@

# As Debian ships it: a stripped program, its debug file, and a third file with what several programs share.
$(DWARF)/globals-dwz: $(DWARF)/globals-gcc
	objcopy --only-keep-debug $< $@.debug
	cp $@.debug $@.twin
	dwz -m $@.shared -M $(@F).shared $@.debug $@.twin
	objcopy --strip-all --add-gnu-debuglink=$@.debug $< $@

$(DWARF)/deep: $(DWARF_SOURCE)/deep.go | $(DWARF)/
	GOCACHE=$(abspath $(BUILD))/go-cache CGO_ENABLED=0 go build -o $@ $<
