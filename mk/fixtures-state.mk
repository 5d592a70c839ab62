# The programs that tests/cli/state*.bats profile. None keeps frame pointers.
STATE_SOURCE := tests/fixtures/state
STATE := $(BUILD)/fixtures/state
STATE_FLAGS := -O2 -g -fomit-frame-pointer -D_GNU_SOURCE -Wall -Wextra -pthread -Iinclude
STATE_HEADERS := $(STATE_SOURCE)/stage.h tests/fixtures/cli/fixture.h include/probekit/state.h

.PHONY: fixtures-state
fixtures: fixtures-state
fixtures-state: $(addprefix $(STATE)/,stages stages-nopie stages-stripped stages-split deep Spin.class rally \
	wrapped wrapped-untyped)

$(STATE)/:
	@mkdir -p $@

$(STATE)/libstage.so: $(STATE_SOURCE)/libstage.c $(STATE_HEADERS) | $(STATE)/
	gcc $(STATE_FLAGS) -shared -fPIC $< -o $@

$(STATE)/stages-nopie: private STATE_FLAGS += -fno-pie -no-pie
$(STATE)/stages $(STATE)/stages-nopie: $(STATE_SOURCE)/stages.c $(STATE)/libstage.so $(STATE_HEADERS)
	gcc $(STATE_FLAGS) $< -L$(STATE) -lstage -Wl,-rpath,'$$ORIGIN',--export-dynamic-symbol=stage_code -o $@

# Without its build ID, nothing leads to the other copies' debug information.
$(STATE)/stages-stripped: $(STATE)/stages
	objcopy --strip-all --remove-section=.note.gnu.build-id $< $@

$(STATE)/stages-split: $(STATE)/stages
	objcopy --only-keep-debug $< $@.debug
	objcopy --strip-all --add-gnu-debuglink=$@.debug $< $@

$(STATE)/deep: $(STATE_SOURCE)/deep.cc $(STATE_HEADERS) | $(STATE)/
	g++ $(STATE_FLAGS) -fno-optimize-sibling-calls $< -o $@

$(STATE)/rally: $(STATE_SOURCE)/rally.c $(STATE_HEADERS) | $(STATE)/
	gcc $(STATE_FLAGS) $< -o $@

$(STATE)/wrapped-untyped: private STATE_FLAGS += -g0
$(STATE)/wrapped $(STATE)/wrapped-untyped: $(STATE_SOURCE)/wrapped.cc $(STATE_HEADERS) | $(STATE)/
	g++ $(STATE_FLAGS) $< -o $@

$(STATE)/Spin.class: $(STATE_SOURCE)/Spin.java | $(STATE)/
	$(JDK)/bin/javac -d $(@D) $<
