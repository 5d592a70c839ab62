# The programs of the tests on faults and untrusted text.
FAULTS_SOURCE := tests/fixtures/faults
FAULTS := $(BUILD)/fixtures/faults
FAULTS_HEADERS := $(CLI_HEADERS) $(wildcard $(FAULTS_SOURCE)/*.h)
FAULTS_PROGRAMS := $(addprefix $(FAULTS)/,storm storm-lld at_first_link awkward awkward-32 \
	reloader returns returns-pie32 returns-unwinding)
CLI_FLAGS_pie32 := $(CLI_M32) -fpie -pie
CLI_FLAGS_unwinding := -DUNWINDS -fexceptions

fixtures: $(FAULTS_PROGRAMS) $(FAULTS)/hostile $(FAULTS)/libstorm-lld.so

$(FAULTS)/:
	@mkdir -p $@

$(foreach program,$(FAULTS_PROGRAMS),$(eval $(program): $(FAULTS_SOURCE)/$(firstword $(call cli_words,$(program))).c))
$(FAULTS)/storm $(FAULTS)/storm-lld: $(FAULTS)/libstorm.so
$(FAULTS_PROGRAMS): $(FAULTS_HEADERS) | $(FAULTS)/
	$(CLI_CC) $(CLI_FLAGS_$(word 2,$(call cli_words,$@))) $(filter %.c %.so,$^) -Wl,-rpath,'$$ORIGIN' -o $@

$(FAULTS)/libstorm.so $(FAULTS)/libstorm-lld.so: $(FAULTS_SOURCE)/storm_library.c $(FAULTS_HEADERS) | $(FAULTS)/
	$(CLI_CC) $(if $(findstring lld,$(@F)),$(CLI_FLAGS_lld)) -shared -fPIC -Wl,-soname,$(@F) $< -o $@

$(FAULTS)/hostile: $(FAULTS_SOURCE)/hostile.c $(FAULTS_HEADERS) | $(FAULTS)/
	$(CLI_CC) -g0 $< -o $@
	objcopy --redefine-sym "renamed=$$(printf 'SYMBOL\033[2J"\nFORGED 1</script>;\377END')" $@
