# `make deps` installs the packages, under names that Debian 12 and 13 share. Beside goals that only build, as in
# `make deps demo`, it installs only what building needs. On another system it prints packaging/requirements.
BUILD_PACKAGES := gcc libc6-dev clang llvm pkgconf bpftool libbpf-dev libelf-dev libdw-dev zlib1g-dev \
	libcapstone-dev libiberty-dev libprotobuf-c-dev protobuf-c-compiler systemtap-sdt-dev scdoc dpkg-dev \
	libtraceevent-dev libdebuginfod-dev liblzma-dev libbz2-dev libzstd-dev libsqlite3-dev libncurses-dev
TEST_PACKAGES := libcmocka-dev libjson-c-dev bats jq time procps g++ gcc-multilib g++-multilib lld mold dwz golang-go rustc \
	qemu-system-x86 qemu-system-arm binutils-aarch64-linux-gnu busybox-static cpio kmod xz-utils postgresql python3 \
	python3-dbg libc6-dbg default-jdk-headless ruby luajit prometheus prometheus-node-exporter iproute2 systemd bpftrace \
	linux-perf chromium bash-completion libclang-rt-dev clang-19 clang-format clang-tidy shellcheck node-typescript \
	debuginfod nginx nginx-dev redis-server mariadb-server libc++-dev libc++abi-dev sqlite3 musl-tools gdb tmux curl

OTHER_GOALS := $(filter-out deps,$(MAKECMDGOALS))
PACKAGES := $(BUILD_PACKAGES) $(if $(filter-out all clean demo install deb dist,$(or $(OTHER_GOALS),test)),$(TEST_PACKAGES))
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
