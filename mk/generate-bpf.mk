# The BPF object is built once, and embedded in the commands as a bpftool skeleton.
BPF_OBJECT := $(BUILD)/bpf/probekit.bpf.o
SKELETON := $(BUILD)/gen/probekit.skel.h
# <linux/types.h> needs an asm/ folder, and only its generic part: the build machine's serves for any target.
BPF_FLAGS = -target bpf -mcpu=v3 -std=gnu11 -D__TARGET_ARCH_$(ARCH) -Iinclude -Ivmlinux -Ivmlinux/$(ARCH) \
	-idirafter /usr/include/$(shell uname -m)-linux-gnu -Wall -Wextra -Wshadow $(if $(WERROR),-Werror)

$(BPF_OBJECT): bpf/probekit.bpf.c mk/generate-bpf.mk
	@mkdir -p $(@D)
	$(CLANG) $(BPF_FLAGS) -O2 -g -fdebug-prefix-map=$(CURDIR)=. -MD -MP -MT $@ -MF $(@:.o=.d) -c $< -o $@.full
	$(BPFTOOL) gen object $@ $@.full

$(SKELETON): $(BPF_OBJECT)
	@mkdir -p $(@D)
	$(BPFTOOL) gen skeleton $< name probekit_bpf >$@

.PHONY: bpf
bpf: $(BPF_OBJECT)

GENERATED += $(SKELETON)
-include $(BPF_OBJECT:.o=.d)
