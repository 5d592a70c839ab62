# `make deps` installs Debian 12's packages. Beside goals that only build, as in `make deps demo`, it installs
# only what building needs.
BUILD_PACKAGES := gcc libc6-dev clang llvm bpftool libbpf-dev libelf-dev libdw-dev zlib1g-dev \
	libcapstone-dev libiberty-dev libprotobuf-c-dev protobuf-c-compiler systemtap-sdt-dev scdoc dpkg-dev \
	libtraceevent-dev libdebuginfod-dev liblzma-dev libsqlite3-dev libncurses-dev
TEST_PACKAGES := libcmocka-dev libjson-c-dev bats jq time procps g++ gcc-multilib g++-multilib lld mold dwz golang-go rustc \
	qemu-system-x86 busybox-static cpio kmod xz-utils postgresql-15 python3.11 python3.11-dbg libc6-dbg \
	openjdk-17-jdk-headless ruby luajit prometheus prometheus-node-exporter iproute2 systemd bpftrace linux-perf chromium bash-completion \
	libclang-rt-14-dev clang-19 clang-format clang-tidy shellcheck node-typescript debuginfod nginx nginx-dev redis-server \
	mariadb-server libc++-14-dev libc++abi-14-dev sqlite3 musl-tools gdb tmux

OTHER_GOALS := $(filter-out deps,$(MAKECMDGOALS))
PACKAGES := $(BUILD_PACKAGES) $(if $(filter-out all clean demo install deb,$(or $(OTHER_GOALS),test)),$(TEST_PACKAGES))
DRY_RUN := $(findstring n,$(firstword -$(MAKEFLAGS)))

.PHONY: deps install-packages
install-packages:
	@packaging/install-packages $(PACKAGES)

# Make brings an included file up to date before any goal, and then reads the makefiles afresh. So the other goals
# start only when the packages are there, even under -j.
ifeq ($(and $(filter deps,$(MAKECMDGOALS)),$(OTHER_GOALS),$(if $(DRY_RUN),,yes)),)
deps: install-packages
else
deps:
	@:
ifndef MAKE_RESTARTS
include $(BUILD)/deps.mk
$(BUILD)/deps.mk: install-packages
	@mkdir -p $(@D) && touch $@
endif
endif
