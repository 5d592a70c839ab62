# Each tests/unit/NAME_test.c is one cmocka program; the other .c files there are shared by all of them.
UNIT_SOURCES := $(wildcard tests/unit/*_test.c)
X86_SUPPORT := tests/unit/stack_support.c tests/unit/tracee.c
UNIT_SUPPORT := $(patsubst %.c,$(BUILD)/%.o,$(filter-out $(UNIT_SOURCES) $(if $(X86),,$(X86_SUPPORT)),$(wildcard tests/unit/*.c)))
UNIT_TESTS := $(UNIT_SOURCES:%.c=$(BUILD)/%)

.PHONY: unit-tests
unit-tests: $(UNIT_TESTS)

$(BUILD)/tests/unit/%.o: PK_CPPFLAGS += -DFIXTURES='"$(abspath $(BUILD))/fixtures"'

$(UNIT_TESTS): $(BUILD)/tests/unit/%_test: $(BUILD)/tests/unit/%_test.o $(UNIT_SUPPORT) $(LIBRARY)
	$(CC) $(PK_CFLAGS) $(PK_LDFLAGS) $^ $(LIBS) -lcmocka -ljson-c -o $@

-include $(UNIT_TESTS:=.d) $(UNIT_SUPPORT:.o=.d)
