# The BPF object is built once, and embedded in the commands as a bpftool skeleton.
BPF_SOURCE := bpf/probekit.bpf.c
BPF_OBJECT := $(BUILD)/bpf/probekit.bpf.o
SKELETON := $(BUILD)/gen/probekit.skel.h
# -g gives the BTF that CO-RE needs, and the line info that puts source in a verifier log.
BPF_CODE_FLAGS := -O2 -g
# <linux/types.h> needs an asm/ folder, and only its generic part: the build machine's serves for any target.
BPF_FLAGS = -target bpf -mcpu=v3 -std=gnu11 -D__TARGET_ARCH_$(ARCH) -Ibpf -Iinclude -Ivmlinux -Ivmlinux/$(ARCH) \
	$(LIBRARY_FLAGS) -idirafter /usr/include/$(shell uname -m)-linux-gnu -Wall -Wextra -Wshadow $(if $(WERROR),-Werror)

$(BPF_OBJECT): $(BPF_SOURCE) mk/generate-bpf.mk | check-libraries
	@mkdir -p $(@D) && rm -f $@ # a clang that fails takes the list of headers with it, and an old object would look new
	$(CLANG) $(BPF_FLAGS) $(BPF_CODE_FLAGS) -fdebug-prefix-map=$(CURDIR)=. -MD -MP -MT $@ -MF $(@:.o=.d) -c $< -o $@.full
	$(BPFTOOL) gen object $@ $@.full

# clang-tidy takes it that no function in a system header frees memory, and so sees a leak in the skeleton.
$(SKELETON): $(BPF_OBJECT)
	@mkdir -p $(@D)
	@echo '/* NOLINTBEGIN(clang-analyzer-unix.Malloc) */' >$@
	@echo '#include "calibration.h" /* the types of global variables */' >>$@
	@echo '#include "python_stack.h"' >>$@
	@echo '#include "records.h"' >>$@
	@echo '#include "unwind_tables.h"' >>$@
	$(BPFTOOL) gen skeleton $< name probekit_bpf >>$@
	@echo '/* NOLINTEND(clang-analyzer-unix.Malloc) */' >>$@

.PHONY: bpf
bpf: $(BPF_OBJECT)

GENERATED += $(SKELETON)
-include $(BPF_OBJECT:.o=.d)
