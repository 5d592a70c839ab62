# The encoder for --format pprof, from our .proto file.
PROTOC_C ?= protoc-c

GENERATED += $(BUILD)/gen/pprof.pb-c.h
OBJECTS += $(BUILD)/gen/pprof.pb-c.o

$(BUILD)/gen/%.pb-c.c $(BUILD)/gen/%.pb-c.h: user/output/%.proto | check-libraries
	@mkdir -p $(@D)
	$(PROTOC_C) --proto_path=$(<D) --c_out=$(@D) $<

$(BUILD)/gen/pprof.pb-c.o: $(BUILD)/gen/pprof.pb-c.c
	$(CC) $(PK_CPPFLAGS) $(CFLAGS) -c $< -o $@
