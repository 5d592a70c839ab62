# A program whose calls into the kernel are known.
$(BUILD)/fixtures/functrace/work: tests/fixtures/functrace/work.c tests/fixtures/cli/fixture.h
	@mkdir -p $(@D)
	gcc -O1 -D_GNU_SOURCE -static -pthread $< -o $@

.PHONY: fixtures fixtures-functrace
fixtures: fixtures-functrace
fixtures-functrace: $(BUILD)/fixtures/functrace/work
