ELF_IN := tests/fixtures/elf
ELF_OUT := $(BUILD)/fixtures/elf
ELF_MARKED := $(addprefix $(ELF_OUT)/marked-,bfd lld mold fixed i386 static-pie library)
ELF_CHOOSERS := $(addprefix $(ELF_OUT)/chooser-,pie fixed i386)

.PHONY: fixtures
fixtures: $(ELF_MARKED) $(ELF_CHOOSERS) $(addprefix $(ELF_OUT)/,marked-arm64 twins twins-stripped twins-linked names needy \
	till-stripped)

$(ELF_OUT):
	mkdir -p $@

$(ELF_OUT)/marked-lld: ELF_FLAGS := -fuse-ld=lld
$(ELF_OUT)/marked-mold: ELF_FLAGS := -fuse-ld=mold
$(ELF_OUT)/marked-fixed $(ELF_OUT)/chooser-fixed: ELF_FLAGS := -fno-pie -no-pie -Wl,--build-id=none
$(ELF_OUT)/marked-i386 $(ELF_OUT)/chooser-i386: ELF_FLAGS := -m32
$(ELF_OUT)/marked-static-pie: ELF_FLAGS := -static-pie
$(ELF_OUT)/marked-library: ELF_FLAGS := -fPIC -shared -Wl,-soname,marked-library

# Only these headers are shown to the other machines' compilers.
$(ELF_OUT)/include/sys/sdt.h:
	mkdir -p $(@D)
	cp $$(echo '#include <sys/sdt.h>' | gcc -M -xc - | tr ' ' '\n' | grep '/sdt.*\.h$$') $(@D)

$(ELF_MARKED): $(ELF_IN)/marked.c $(ELF_OUT)/include/sys/sdt.h
	gcc -O2 -ffunction-sections -Wl,--gc-sections,-u,_.stapsdt.base -isystem $(ELF_OUT)/include $(ELF_FLAGS) $< -o $@

$(ELF_OUT)/marked-arm64: $(ELF_IN)/marked.c $(ELF_OUT)/include/sys/sdt.h
	$(CLANG) --target=aarch64-linux-gnu -O2 -ffunction-sections -isystem $(ELF_OUT)/include -c $< -o $@.o
	ld.lld --gc-sections -u _.stapsdt.base -e main $@.o -o $@

$(ELF_CHOOSERS): $(ELF_IN)/chooser.c | $(ELF_OUT)
	gcc -O1 $(ELF_FLAGS) $< -o $@

$(ELF_OUT)/twins: $(ELF_IN)/twin.c | $(ELF_OUT)
	gcc -O2 -DUNIT=1 -c $< -o $@1.o
	gcc -O2 -DUNIT=2 -c $< -o $@2.o
	gcc -no-pie -Wl,--build-id=none $@1.o $@2.o -o $@

$(ELF_OUT)/twins-stripped: $(ELF_OUT)/twins
	strip $< -o $@

$(ELF_OUT)/twins-linked: $(ELF_OUT)/twins
	objcopy --only-keep-debug $< $<.debug
	objcopy --strip-all --add-gnu-debuglink=$<.debug $< $@

$(ELF_OUT)/names: $(ELF_IN)/names.cc | $(ELF_OUT)
	g++ -O2 $< -o $@

$(ELF_OUT)/needy: $(ELF_IN)/names.cc $(ELF_OUT)/marked-library
	g++ -O0 -Wl,--no-as-needed,-rpath,'$$ORIGIN' $^ -o $@

$(ELF_OUT)/till-stripped: $(ELF_IN)/till.go | $(ELF_OUT)
	GOCACHE=$(abspath $(BUILD))/go-cache CGO_ENABLED=0 go build -o $(ELF_OUT)/till $<
	strip $(ELF_OUT)/till -o $@
