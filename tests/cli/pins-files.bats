#!/usr/bin/env bats
# A detached trace has no tracer to see that a probed file changed, so its readers must.
# bats file_tags=host

load helpers
# shellcheck source=pins.bash
source "$BATS_TEST_DIRNAME/pins.bash"

# Two probes in two files, neither of which is running.
pin_two_files() {
	cp "$PINS/worker" app
	cp "$FX/libplugin.so" libplugin.so
	inside 0 sdttrace job=usdt:./app:worker:job 'plugin=usdt:./libplugin.so:*:*' -c --pin "$DIR" --detach
}

# expect_change FILE CHANGE PROBE REASON TEXT: in list, show and metrics.
expect_change() {
	local next="tracepin remove $DIR"
	inside 0 tracepin list "$BPF"
	expect_match out "running .*\(file $2\)"
	expect_text err "$T/$1 was $2" "$5" "$next"
	inside 0 tracepin list "$BPF" --format json
	expect_records trace 'status changed_files' "running $T/$1 $2"
	show_json
	expect_equal "$(records row probe partial | grep -v absent)" "$3 $4"
	expect_records summary changed_files "$T/$1 $2"
	expect_text err "$T/$1 was $2" "$5" "$next"
	inside 0 tracepin metrics "$DIR"
	expect_text out "path=\"$T/$1\",change=\"$2\"} 1" "probe=\"$3\",reason=\"$4\"} 1"
	expect_text err "$next"
	promtool check metrics <out
}

expect_no_change() {
	inside 0 tracepin list "$BPF"
	expect_no_text out '(file'
	show_json
	expect_records summary 'changed_files unchecked_files partial' 'absent absent absent'
	expect_no_text err warning
}

@test "detaching warns against overwriting, but only where there are uprobes" {
	pin_two_files
	expect_text err "do not overwrite $T/app"
	expect_no_change
	start_target "$PINS/worker"
	DIR=$BPF/kernel detach functrace --ip sys_close -c
	expect_no_text err overwrite
}

@test "a program or a library that was overwritten in place is flagged as dangerous" {
	pin_two_files
	cp "$FX/app" app
	expect_change app overwritten job overwritten 'can crash'
	cp "$PINS/worker" app
	: >libplugin.so
	expect_change libplugin.so overwritten plugin overwritten 'can crash'
}

@test "one changed byte is seen though the size and mtime are the same" {
	pin_two_files
	cp -p app before
	printf '\xcc' | dd of=app bs=1 seek=$((0x$(readelf -SW app | awk '/ \.text /{ print $(NF - 6) }'))) conv=notrunc status=none
	touch -r before app
	expect_change app overwritten job overwritten 'can crash'
}

@test "chmod, touch, a new link and a copy of the same bytes are no change" {
	pin_two_files
	chmod 700 app
	touch app
	ln app other
	cp "$FX/libplugin.so" libplugin.so
	expect_no_change
}

@test "a file that was replaced by rename, or deleted, is flagged as no longer counted" {
	pin_two_files
	cp "$PINS/worker" new
	mv new app
	expect_change app replaced job replaced 'only processes that still run the old file'
	expect_no_text err crash
	rm app
	expect_change app deleted job replaced 'only processes that still run the old file'
}

@test "a symbolic link that comes to lead to a new release is flagged, and hides no overwrite" {
	mkdir old new
	cp "$PINS/worker" old/app
	cp "$PINS/worker" new/app
	ln -s old current
	inside 0 sdttrace job=usdt:./current/app:worker:job -c --pin "$DIR" --detach
	expect_no_text err 'another probed file'
	expect_no_change
	ln -sfn new current
	expect_change current/app replaced job replaced 'only processes that still run the old file'
	cp "$FX/app" old/app
	expect_change old/app overwritten job overwritten 'can crash'
}

@test "a changed file that holds the gate makes every row partial" {
	cp "$PINS/worker" app
	cp "$FX/app" gate
	inside 0 sdttrace usdt:./app:worker:job --start usdt:./gate:app:plain -c --pin "$DIR" --detach
	rm gate
	show_json
	expect_records row 'probe partial' 'worker:job replaced'
}

@test "a change is seen during intervals" {
	pin_two_files
	spawn_tracer "${INSIDE[@]}" tracepin show "$DIR" -i 20ms --format json
	wait_for_text out '"interval":1,' "$TRACER"
	expect_no_text out partial
	rm app
	wait_for_text out '"partial":["replaced"]' "$TRACER"
	stop_tracer
	expect_equal "$(grep -c 'was deleted' err)" 1
}

@test "a file in another mount namespace is checked through its process, and is not called deleted after that" {
	mkdir private
	# shellcheck disable=SC2016
	start_target unshare --mount sh -c 'mount -t tmpfs none private && cp "$0" private/app && exec private/app' "$PINS/worker"
	detach sdttrace usdt:worker:job -c
	expect_no_change
	rm "/proc/$TARGET/root$T/private/app"
	show_json
	expect_records summary changed_files "/proc/$TARGET/root$T/private/app deleted"
	release_target
	await "$TARGET"
	show_json
	expect_records summary 'changed_files unchecked_files' 'absent 1'
	expect_text err 'cannot tell whether'
}

@test "a trace that has stopped is not flagged" {
	cp "$PINS/worker" app
	inside 0 sdttrace usdt:./app:worker:job -c --pin "$DIR" -d 1ms
	expect_no_text err overwrite
	cp "$FX/app" app
	expect_no_change
}
