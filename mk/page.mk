# The assembler embeds the files of the HTML page, so the compiler's list of dependencies does not have them.
$(BUILD)/user/output/page.o: $(wildcard user/output/page/*)
