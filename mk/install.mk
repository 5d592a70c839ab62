# make install|uninstall [PREFIX=/usr/local] [DESTDIR=...], and make deb
PREFIX ?= /usr/local
DEB_DIR ?= $(BUILD)
DOC_DIR := share/doc/probekit
COMPLETION_DIR := share/bash-completion/completions

# docs/man/NAME.SECTION.scd, or NAME.scd for section 1.
MAN_SOURCES := $(wildcard docs/man/*.scd)
man_page = $(if $(suffix $(1)),$(1),$(1).1)
MAN_PAGES := $(foreach name,$(MAN_SOURCES:docs/man/%.scd=%),$(BUILD)/man/$(call man_page,$(name)))
DOCUMENTS := $(wildcard README.md LICENSE docs/*.md docs/*.png docs/*.svg docs/images/* examples/*.[ch] examples/systemd/*)

# Each entry is SOURCE:DESTINATION, the latter under PREFIX.
INSTALLED := $(foreach file,$(COMMANDS),$(file):bin/$(notdir $(file))) \
	$(foreach file,$(wildcard include/probekit/*.h),$(file):$(file)) \
	$(foreach file,$(MAN_PAGES),$(file):share/man/man$(subst .,,$(suffix $(file)))/$(notdir $(file))) \
	$(foreach file,$(wildcard packaging/bash-completion),$(addprefix $(file):$(COMPLETION_DIR)/,$(notdir $(COMMANDS)))) \
	$(foreach file,$(DOCUMENTS),$(file):$(DOC_DIR)/$(file))

.PHONY: man install uninstall deb
man: $(MAN_PAGES)

$(BUILD)/man/%: docs/man/%.scd
	@mkdir -p $(@D)
	scdoc <$< >$@

$(BUILD)/man/%.1: docs/man/%.scd
	@mkdir -p $(@D)
	scdoc <$< >$@

install: all man
	@set -e; for entry in $(INSTALLED); do \
		case $${entry#*:} in bin/*) mode=755 ;; *) mode=644 ;; esac; \
		install -D -m $$mode "$${entry%:*}" "$(DESTDIR)$(PREFIX)/$${entry#*:}"; \
	done
	@echo "installed in $(DESTDIR)$(PREFIX)"

uninstall:
	@for entry in $(INSTALLED); do rm -f "$(DESTDIR)$(PREFIX)/$${entry#*:}"; done
	@for folder in include/probekit $(DOC_DIR); do \
		[ ! -d "$(DESTDIR)$(PREFIX)/$$folder" ] || find "$(DESTDIR)$(PREFIX)/$$folder" -type d -empty -delete; \
	done

deb: all man
	@rm -rf $(DEB_DIR)/deb
	@$(MAKE) --no-print-directory install PREFIX=/usr DESTDIR=$(abspath $(DEB_DIR))/deb/debian/probekit
	packaging/build-deb $(VERSION) $(DEB_DIR)/deb $(DEB_DIR)
