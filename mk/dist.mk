# `make dist` packs static commands, which run on any distribution. They are the same objects, linked another way.
STATIC := $(BUILD)/static
STATIC_COMMANDS := $(COMMANDS:$(BUILD)/%=$(STATIC)/%)
DIST_DIR ?= $(BUILD)
DIST_NAME := probekit-$(VERSION)-$(if $(filter arm64,$(ARCH)),aarch64,x86_64)
# Nothing but a weak reference names SQLite, and that takes no member out of an archive.
STATIC_LIBS = -Wl,-u,sqlite3_open_v2 $(call ask_modules,--static --libs $(LINKED_MODULES) sqlite3) -liberty -lm

# The linker warns of each function that might load a library. user/base/linkage.h sees that none does.
$(STATIC)/bin/%: $(BUILD)/user/cli/%_main.o $(LIBRARY)
	@mkdir -p $(@D)
	$(CC) $(PK_CFLAGS) $(PK_LDFLAGS) -static -s -Wl,--trace $^ $(STATIC_LIBS) -o $@ >$(STATIC)/$*.inputs 2>$(STATIC)/$*.log || \
		{ cat $(STATIC)/$*.log >&2; exit 1; }

.PHONY: dist
dist: $(STATIC_COMMANDS) all man
	@rm -rf $(DIST_DIR)/dist
	@$(MAKE) -s install PREFIX=/$(DIST_NAME) DESTDIR=$(abspath $(DIST_DIR))/dist >/dev/null
	@cp $(STATIC_COMMANDS) $(DIST_DIR)/dist/$(DIST_NAME)/bin
	@packaging/collect-licences $(DIST_DIR)/dist/$(DIST_NAME)/$(DOC_DIR)/licences $(STATIC)/*.inputs
	tar -czf $(DIST_DIR)/$(DIST_NAME).tar.gz --owner=0 --group=0 --sort=name -C $(DIST_DIR)/dist $(DIST_NAME)
	@rm -r $(DIST_DIR)/dist
