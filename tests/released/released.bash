# What make-samples and the tests of the release share.
#
# shellcheck disable=SC2034 # the variables are for those

RELEASE=0fd4506
CASES=$TOP/tests/released
SAMPLES=$CASES/samples
PROGRAMS=$BUILD/fixtures/released
# The marker cache holds absolute paths. Its files are in a tmpfs that a private mount namespace puts over this folder.
STAGE=/var/local
# One name has each kind of byte that the cache escapes.
CACHED_FILES=("$STAGE/shop" "$STAGE/100% caf"$'\xc3\xa9')
# The tests point XDG_CACHE_HOME at a folder of their own, so this is settled before they do.
export RELEASED=${RELEASED:-${XDG_CACHE_HOME:-$HOME/.cache}/probekit-releases/$RELEASE}

build_release() {
	[ ! -x "$RELEASED/build/examples/read_pinned" ] || return 0
	mkdir -p "$RELEASED"
	git -C "$TOP" archive "$RELEASE" | tar -x -C "$RELEASED"
	env -u BUILD -u MAKEFLAGS make -s -C "$RELEASED" CFLAGS=-O0 all build/examples/read_pinned
}

# each_case FILE FUNCTION: calls FUNCTION NAME COMMAND-LINE for each line of the file.
each_case() {
	local name line
	while read -r name line <&5; do
		"$2" "$name" "$line"
	done 5<"$CASES/$1"
}

# run_line COMMAND-LINE: in a test, where bpf/ is then its private BPF file system.
run_line() {
	echo "$1"
	# nsenter's working folder is the one outside the namespace, which has no such mount below it.
	inside 0 bash -o pipefail -c "cd ${T@Q} && $1"
}

# expect_kept fields|values RELEASED-JSON TODAY'S-JSON
expect_kept() {
	local lost
	[ -s "$2" ] || lost='it has no record'
	lost+=$(jq -rs -L "$CASES" --slurpfile released "$2" "include \"compare\"; lost_$1(\$released)" "$3") || return
	[ -z "$lost" ] || ! printf '%s\n' "against $2:" "$lost" >&2
}
