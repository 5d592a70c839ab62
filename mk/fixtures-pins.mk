# The programs of tests/cli/pins*.bats.
PINS_SOURCE := tests/fixtures/pins
PINS := $(BUILD)/fixtures/pins
PINS_CC := gcc -O2 -g -D_GNU_SOURCE -Wall -Wextra -pthread -fno-omit-frame-pointer -fno-optimize-sibling-calls

fixtures: $(addprefix $(PINS)/,worker worker-lld libcut_short.so)

$(PINS)/worker $(PINS)/worker-lld: $(PINS_SOURCE)/worker.c tests/fixtures/cli/fixture.h
	@mkdir -p $(@D)
	$(PINS_CC) -Wl,--build-id=sha1 $(if $(findstring lld,$(@F)),-fuse-ld=lld) $< -o $@

$(PINS)/libcut_short.so: $(PINS_SOURCE)/cut_short.c
	@mkdir -p $(@D)
	$(PINS_CC) -shared -fPIC $< -o $@
