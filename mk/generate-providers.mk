# Each user/lang/providers/NAME.d becomes one { "NAME", "text" } row of a C table.
PROVIDER_FILES := $(sort $(wildcard user/lang/providers/*.d))
GENERATED += $(BUILD)/gen/built_in_providers.inc

$(BUILD)/gen/built_in_providers.inc: $(PROVIDER_FILES) mk/generate-providers.mk
	@mkdir -p $(@D)
	@for file in $(PROVIDER_FILES); do \
		echo "{ \"$$(basename $$file .d)\","; sed 's/["\\]/\\&/g; s/.*/"&\\n"/' $$file; echo '},'; \
	done >$@
