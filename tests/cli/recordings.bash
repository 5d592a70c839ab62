# What the tests of --record and tracereport share.
# shellcheck disable=SC2034 # the variables are for the tests

ROUNDS=$BUILD/fixtures/recordings/rounds
TALLIES=$BUILD/fixtures/queries/tallies
POLL=0.1

# report FILE OPTION...: leaves its JSON where `records` reads it. A running tracer must write elsewhere.
report() {
	exits 0 tracereport "$@" --format json
}

has_events() {
	[[ $(tracereport "$1" --format json 2>&1) == *"\"events\":$2,"* ]]
}

# The tracer's own output is moved out of the way of later reports.
start_recording() {
	start_tracer "$1" -p "$TARGET" --format json "${@:2}"
	mv out live && mv err live.err
}

# next_round FILE EVENTS: lets `rounds` go on, and waits until the recording has that many in all.
next_round() {
	release_target
	wait_until has_events "$@"
}

# expect_same_report FILE OPTION...: the trace's own output is in `live`.
expect_same_report() {
	exits 0 tracereport "$@"
	[ -s out ] || fail 'the report is empty'
	diff live out
}
