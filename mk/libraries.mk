# The libraries, as pkg-config finds them. packaging/requirements lists them for people.
PKG_CONFIG ?= pkg-config
LINKED_MODULES := libbpf libdw libelf libtraceevent capstone libprotobuf-c liblzma ncursesw zlib
# These are loaded when a trace first needs them, so the build uses only their headers.
LOADED_MODULES := sqlite3 libdebuginfod
ask_modules = $(shell $(PKG_CONFIG) --silence-errors $(1) 2>/dev/null)

LIBRARY_FLAGS := $(patsubst -I%,-isystem %,$(call ask_modules,--cflags-only-I $(LINKED_MODULES) $(LOADED_MODULES)))
# An archive of capstone is used where there is one, as it saves memory: see user/arch/x86/decode.c.
CAPSTONE := $(or $(wildcard $(call ask_modules,--variable=libdir capstone)/libcapstone.a),-lcapstone)
# libiberty has no pkg-config file.
LIBS := $(patsubst -lcapstone,$(CAPSTONE),$(call ask_modules,--libs $(LINKED_MODULES))) -liberty -lm

.PHONY: check-libraries
check-libraries:
	@$(PKG_CONFIG) --exists --print-errors --short-errors $(LINKED_MODULES) $(LOADED_MODULES) 'libbpf >= 1.1' || \
		{ echo 'A library is missing: `make deps` installs or lists what the build needs.' >&2; exit 1; }
