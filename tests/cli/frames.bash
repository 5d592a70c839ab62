# shellcheck shell=bash
# Checks of inlined frames and their lines, through `go tool pprof`.

pprof() {
	GOCACHE=${GOCACHE:-$BUILD/go-cache} go tool pprof "$@" 2>"$T/pprof-err"
}

# pprof_callers PATTERN [OPTION...] PROFILE: each stack's matching frames as FUNCTION:LINE, innermost first.
pprof_callers() {
	pprof -traces -lines "${@:2}" | sed 's/ (inline)$//' | awk -v pattern="$1" '
		/^-+\+-+$/ { if (frames) print frames; frames = "" }
		$NF ~ /:[0-9]+$/ && $(NF - 1) ~ pattern && $(NF - 1) !~ /hit$/ {
			sub(/.*:/, "", $NF)
			frames = frames (frames ? ";" : "") $(NF - 1) ":" $NF
		}'
}

# expect_callers PATTERN PROBE PROGRAM: pprof reads from the profile what the program says of itself.
expect_callers() {
	exits 0 sdttrace "$2" -g --format pprof -o profile -- "$3"
	expect_text out 'TRUTH '
	expect_same_lines "$(pprof_callers "$1" -symbolize=none profile)" "$(sed -n 's/^TRUTH //p' out)"
}

# expect_go_inlined_frames FOLDER: for the programs of tests/fixtures/frames/build-go.
expect_go_inlined_frames() {
	local kind
	for kind in fixed pie; do
		expect_callers '^main[.]' uprobe:main.hit "$1/go-$kind"
		expect_text out 'INLINED main.hashRow' 'INLINED main.run'
	done
}
