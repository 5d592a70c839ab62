# `make -j2 lint` runs every check; stamps in build/lint keep a second run short.
#   make lint-files FILES='user/base/hashmap.c tests/run'   checks only those files
#   make format                                             rewrites the C and C++ sources
LINT := $(BUILD)/lint
LINT_TREE := $(shell find $(wildcard .ci bpf examples include packaging tests user vmlinux) \
	-name seeds -prune -o -type f -print)
SCRIPTS = $(shell grep -lE '^.!/(usr/)?bin/(env |busybox )?(ba)?sh' $(LINT_TREE) /dev/null)
FILES ?= $(sort $(LINT_TREE) $(SCRIPTS))

C_FILES := $(filter %.c %.cc %.h,$(FILES))
SHELL_FILES := $(filter %bash-completion %.bash %.bats %.sh $(SCRIPTS),$(FILES))
LINT_STAMPS := $(patsubst %,$(LINT)/%.tidy,$(filter-out %.h,$(C_FILES))) \
	$(SHELL_FILES:%=$(LINT)/%.shellcheck) $(if $(filter user/%.js,$(FILES)),$(LINT)/page.tsc)

.PHONY: lint lint-files lint-format lint-layers lint-compilers lint-arm64 format
lint: lint-layers lint-files lint-compilers lint-arm64
lint-files: lint-format $(LINT_STAMPS)

format:
	clang-format -i $(C_FILES)

# clang-format takes far longer to start than to check a file, so one run checks them all.
lint-format:
	@$(if $(C_FILES),clang-format --dry-run --Werror $(C_FILES))

# A fixture may include headers that are generated beside its binary; they are listed in FIXTURE_HEADERS.
TIDY_FLAGS = $(PK_CPPFLAGS) -std=gnu11 -DFIXTURES='"fixtures"'
$(LINT)/tests/fixtures/%.c.tidy: TIDY_FLAGS += -isystem $(BUILD)/fixtures/$(notdir $(<D))
$(LINT)/%.cc.tidy: TIDY_FLAGS = -Iinclude -std=gnu++17
$(LINT)/%.bpf.c.tidy: TIDY_FLAGS = $(BPF_FLAGS)
$(filter $(LINT)/tests/fixtures/%.tidy,$(LINT_STAMPS)): | $(FIXTURE_HEADERS)

# The analyser's default budget of paths takes many seconds a file.
ANALYSER_DEPTH ?= -Xclang -analyzer-config -Xclang max-nodes=30000

$(LINT)/%.tidy: % .clang-tidy | $(GENERATED)
	@echo "clang-tidy $<"
	@mkdir -p $(@D)
	@clang-tidy --quiet $< -- $(TIDY_FLAGS) -fno-caret-diagnostics $(ANALYSER_DEPTH)
	@$(CLANG) $(TIDY_FLAGS) -w -MM -MP -MT $@ -MF $@.d $<
	@touch $@

$(LINT)/%.shellcheck: % $(filter %.bash,$(LINT_TREE))
	@shellcheck --external-sources --source-path=SCRIPTDIR $<
	@mkdir -p $(@D) && touch $@

# The page's scripts are joined into one, so they are checked together.
$(LINT)/page.tsc: $(wildcard user/output/page/*.js)
	tsc --allowJs --checkJs --strict --noEmit --target es2020 --lib es2020,dom,dom.iterable $^
	@mkdir -p $(@D) && touch $@

lint-layers: $(patsubst %.c,$(BUILD)/%.o,$(SOURCES) $(MAIN_SOURCES))
	@.ci/check-layers '$(LAYERS)' '$(BPF_STAGES)' $^

# gcc needs its optimiser for some warnings; clang gives them all without, and is much quicker so.
LINT_COMPILERS ?= gcc clang clang-19
lint-compilers: $(LINT_COMPILERS:%=lint-with/%)
lint-with/%:
	@echo "build with $*"
	@$(MAKE) -s BUILD=$(LINT)/$* CC=$* WERROR=1 $(if $(filter clang%,$*),CLANG=$* CFLAGS=-O0,CFLAGS=-O2) \
		$(LINT)/$*/libprobekit.a all unit-tests

lint-arm64:
	@$(MAKE) -s BUILD=$(LINT)/arm64 ARCH=arm64 WERROR=1 bpf

-include $(wildcard $(LINT_STAMPS:=.d))
