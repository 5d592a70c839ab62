# Source lines. A hit costs what any uprobe does, so the row is of finding the line, in a program with much DWARF.

LINED_PROGRAM=/usr/bin/python3d

line_trial() {
	case $1 in
	probekit) time_command sdttrace -l "uprobe:$LINED_PROGRAM@$SOURCE_LINE" ;;
	perf) time_command perf probe -x "$LINED_PROGRAM" -D "$SOURCE_LINE" ;;
	esac
	[ -s out ] || fail_trial "it did not find $SOURCE_LINE"
}

row_line() {
	local contender
	SOURCE_LINE=$(sdttrace -l "uprobe:$LINED_PROGRAM@listobject.c:*" | awk 'NR == 100 { sub(/.*@/, "", $1); print $1 }')
	heading "find a source line in Python's debug build"
	interleave 9 line_trial probekit perf
	for contender in probekit perf; do
		figure wall_ms "$contender"
	done
	ratio wall_ms probekit perf
}
