# `make` leaves the commands in build/bin. The other targets are in mk/, one file a job.
VERSION := 0.1.0
BUILD ?= build
CLANG ?= clang
BPFTOOL ?= $(firstword $(shell command -v bpftool) /usr/sbin/bpftool)
ARCH ?= $(if $(filter aarch64,$(shell uname -m)),arm64,x86)

# A folder of user/ may include only those before it in this list.
LAYERS := base arch binary lang sys target plan report output probe value state planner loader attach follow symbolize \
	store engine cli
# The files of bpf/stages/ in the order in which the driver calls them. None may include or call one after it.
BPF_STAGES := scope gate values state filter span sink

WARNINGS := -Wall -Wextra -Wshadow -Wformat=2 -Wundef -Wstrict-prototypes -Wmissing-prototypes -Wvla \
	-Wwrite-strings -Wpointer-arith $(if $(WERROR),-Werror)
CFLAGS ?= -O2 -g
include mk/libraries.mk
PK_CPPFLAGS := -D_GNU_SOURCE -DPROBEKIT_VERSION='"$(VERSION)"' -Iuser -Iinclude -isystem $(BUILD)/gen $(LIBRARY_FLAGS) \
	$(CPPFLAGS)
PK_CFLAGS := -std=gnu11 -pthread -fstack-protector-strong $(WARNINGS) $(CFLAGS)
PK_LDFLAGS := -pthread -Wl,--as-needed,-z,relro,-z,now $(LDFLAGS)

MAIN_SOURCES := $(wildcard user/cli/*_main.c)
SOURCES := $(filter-out $(MAIN_SOURCES),$(sort $(shell find user -name '*.c')))
OBJECTS := $(SOURCES:%.c=$(BUILD)/%.o)
COMMANDS := $(MAIN_SOURCES:user/cli/%_main.c=$(BUILD)/bin/%)
LIBRARY := $(BUILD)/libprobekit.a

.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
.PHONY: all clean FORCE
all: $(COMMANDS)

# mk/generate-*.mk add headers to GENERATED, and may add to OBJECTS.
include $(wildcard mk/generate-*.mk)
# Make would delete, as intermediate, a file that only pattern rules name.
$(GENERATED): | check-libraries

$(BUILD)/%.o: %.c Makefile | $(GENERATED)
	@mkdir -p $(@D)
	$(CC) $(PK_CPPFLAGS) $(PK_CFLAGS) -MD -MP -c $< -o $@

# A source that is removed leaves no newer file behind, so the library also depends on the list of its members.
$(BUILD)/members: FORCE
	@mkdir -p $(@D)
	@echo $(OBJECTS:$(BUILD)/%=%) | cmp -s - $@ || echo $(OBJECTS:$(BUILD)/%=%) >$@

$(LIBRARY): $(OBJECTS) $(BUILD)/members
	@rm -f $@
	@$(AR) qcs $@ $(OBJECTS)

$(COMMANDS): $(BUILD)/bin/%: $(BUILD)/user/cli/%_main.o $(LIBRARY)
	@mkdir -p $(@D)
	$(CC) $(PK_CFLAGS) $(PK_LDFLAGS) $^ $(LIBS) -o $@

clean:
	rm -rf $(BUILD)

# The other fixtures are built with the compiler flags that the command tests' fixtures define.
include tests/fixtures/machine.mk tests/fixtures/cli/fixtures.mk
include $(filter-out tests/fixtures/cli/%,$(wildcard tests/fixtures/*/fixtures.mk))
include $(filter-out mk/generate-% mk/libraries.mk,$(wildcard mk/*.mk))
-include $(OBJECTS:.o=.d) $(MAIN_SOURCES:%.c=$(BUILD)/%.d)
