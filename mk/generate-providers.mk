# Each built-in provider file, and each built-in application, becomes one { "NAME", "text" } row of a C table.
GENERATED += $(BUILD)/gen/built_in_providers.inc $(BUILD)/gen/built_in_applications.inc

$(BUILD)/gen/built_in_providers.inc: $(sort $(wildcard user/lang/providers/*.d))
$(BUILD)/gen/built_in_applications.inc: $(sort $(wildcard user/lang/applications/*.app))

$(BUILD)/gen/built_in_providers.inc $(BUILD)/gen/built_in_applications.inc: mk/generate-providers.mk
	@mkdir -p $(@D)
	@for file in $(filter user/%,$^); do \
		echo "{ \"$$(basename $${file%.*})\","; sed 's/["\\]/\\&/g; s/.*/"&\\n"/' $$file; echo '},'; \
	done >$@
