# The programs that tests/cli traces. NAME-VARIANT is NAME.c built another way.
CLI_SOURCE := tests/fixtures/cli
CLI := $(BUILD)/fixtures/cli
CLI_CC := gcc -O2 -g -D_GNU_SOURCE -Wall -Wextra -pthread
CLI_HEADERS := $(wildcard $(CLI_SOURCE)/*.h)
POSTGRES_BIN := /usr/lib/postgresql/15/bin
JDK := /usr/lib/jvm/java-17-openjdk-amd64

CLI_FLAGS_nopie := -fno-pie -no-pie
# sys/sdt.h is the same for both, but Debian installs it only for the native architecture.
CLI_M32 := -m32 -idirafter /usr/include/x86_64-linux-gnu
CLI_FLAGS_32 := $(CLI_M32) -fno-pie -no-pie
CLI_FLAGS_lld := -fuse-ld=lld -ffunction-sections -Wl,--gc-sections
CLI_FLAGS_mold := -fuse-ld=mold
CLI_FLAGS_static := -static
CLI_FLAGS_stripped := -s
CLI_FLAGS_rebuilt := -DREBUILT
CLI_FLAGS_3000 := -DSITES=3000

CLI_PROGRAMS := $(addprefix $(CLI)/,app app-nopie app-32 app-lld app-mold app-static app-rebuilt \
	operands operands-nopie operands-32 operands-stripped functions functions-32 sites sites-3000 \
	closer-static family flood from_memfd loader mysql pick strings)

FIXTURE_HEADERS += $(CLI)/mysql_provider.h
fixtures: $(CLI_PROGRAMS) $(addprefix $(CLI)/,libplugin.so functions-split classes crate growth \
	cluster.tar python3.11 jdk/bin/java Collect.class)

cli_words = $(subst -, ,$(notdir $(1)))
$(foreach program,$(CLI_PROGRAMS),$(eval $(program): $(CLI_SOURCE)/$(firstword $(call cli_words,$(program))).c))
$(CLI_PROGRAMS): $(CLI_HEADERS) | $(CLI)/
	$(CLI_CC) $(CLI_FLAGS_$(word 2,$(call cli_words,$@))) -I$(CLI) $(filter %.c %.o %.so,$^) $(CLI_LIBS) -o $@

$(CLI)/:
	@mkdir -p $@

$(CLI)/pick: private CLI_LIBS := -ljson-c
$(CLI)/mysql: $(CLI)/mysql_provider.h $(CLI)/mysql_provider.o
$(filter $(CLI)/operands% $(CLI)/functions%,$(CLI_PROGRAMS)): $(CLI_SOURCE)/twins.c
$(CLI)/functions $(CLI)/functions-32: private CLI_LIBS := -Wl,-rpath,'$$ORIGIN'
$(CLI)/functions: $(CLI)/libversions.so
$(CLI)/functions-32: $(CLI)/libversions32.so

$(CLI)/mysql_provider.h: $(CLI_SOURCE)/mysql.d | $(CLI)/
	dtrace -h -s $< -o $@

# dtrace writes a temporary file in the current folder, and takes its compiler from the environment.
$(CLI)/mysql_provider.o: $(CLI_SOURCE)/mysql.d | $(CLI)/
	cd $(@D) && CC=gcc CFLAGS= dtrace -G -s $(abspath $<) -o $(@F)

$(CLI)/libplugin.so: $(CLI_SOURCE)/plugin.c $(CLI_HEADERS) | $(CLI)/
	$(CLI_CC) -shared -fPIC $< -o $@

$(CLI)/libversions.so $(CLI)/libversions32.so: $(CLI_SOURCE)/versions.c $(CLI_SOURCE)/versions.map $(CLI_HEADERS) | $(CLI)/
	$(CLI_CC) $(if $(findstring 32,$(@F)),$(CLI_M32)) -s -shared -fPIC $< \
		-Wl,-soname,$(@F),--version-script,$(CLI_SOURCE)/versions.map -o $@

$(CLI)/functions-split: $(CLI)/functions
	objcopy --only-keep-debug $< $@.debug
	objcopy --strip-all --add-gnu-debuglink=$@.debug $< $@

$(CLI)/classes: $(CLI_SOURCE)/classes.cc $(CLI_HEADERS) | $(CLI)/
	g++ -O2 -g -Wall -Wextra $< -o $@

$(CLI)/crate: $(CLI_SOURCE)/crate.rs | $(CLI)/
	MAKEFLAGS= rustc --crate-name books -C strip=debuginfo $< -o $@

$(CLI)/growth: $(CLI_SOURCE)/growth.go | $(CLI)/
	GOCACHE=$(abspath $(BUILD))/go-cache CGO_ENABLED=0 go build -o $@ $<

$(CLI)/Collect.class: $(CLI_SOURCE)/Collect.java | $(CLI)/
	$(JDK)/bin/javac -d $(@D) $<

$(CLI)/cluster.tar: $(CLI_SOURCE)/make-cluster | $(CLI)/
	$< $(POSTGRES_BIN) $@

# A probe is on a file, so the tests trace copies, which no other process on the machine runs.
$(CLI)/python3.11: /usr/bin/python3.11 | $(CLI)/
	cp $< $@

# The launcher and the JVM find their home from their real paths; the rest of it can be links.
$(CLI)/jdk/bin/java: $(JDK)/lib/server/libjvm.so | $(CLI)/
	rm -rf $(CLI)/jdk && mkdir $(CLI)/jdk
	cp -rs $(addprefix $(JDK)/,bin conf lib) $(CLI)/jdk
	for file in lib/libjli.so lib/server/libjvm.so bin/java; do cp --remove-destination $(JDK)/$$file $(CLI)/jdk/$$file; done
