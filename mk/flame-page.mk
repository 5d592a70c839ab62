# The assembler embeds the flame graph's page, so the compiler's list of dependencies does not have it.
$(BUILD)/user/output/flame.o: $(wildcard user/output/flame_page.*)
