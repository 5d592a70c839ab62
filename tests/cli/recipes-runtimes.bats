#!/usr/bin/env bats
# The recipes for MySQL, Python and the JVM, against each program's own figures.
# bats file_tags=host,x86

load helpers
# shellcheck source=recipes.bash
source "$BATS_TEST_DIRNAME/recipes.bash"

JAVA=("$FX/jdk/bin/java" -XX:-UsePerfData -XX:+UseSerialGC -cp "$RECIPES")

run_workload() {
	release_target
	await "$TARGET"
	stop_recipes
}

@test "MySQL" {
	start_target "$FX/mysql"
	start_recipe each "$TARGET" 'mysql:update__start'
	start_recipe latency "$TARGET" 'mysql:query__start --latency'
	start_recipe orders "$TARGET" 'mysql:query__start -f'
	start_recipe rows "$TARGET" mysql:update__row__start
	start_recipe changed "$TARGET" mysql:update__done
	run_workload
	results_of each
	expect_truth 'probe values' mysql:update__start
	results_of latency
	expect_records row 'key count' "shop clerk $(said 'TRUTH mysql:query__done' | wc -l)"
	results_of orders
	expect_records summary 'events undecided' "$(said 'TRUTH mysql:query__start' | grep -c orders) 0"
	results_of rows
	expect_records row 'count key' "$(said 'TRUTH mysql:update__row__start' | uniq -c | xargs)"
	results_of changed
	expect_equal "$(jq -r 'select(.hist).hist.buckets[].low' out)" "$(said 'TRUTH mysql:update__done' | cut -d ' ' -f 3)"
}

@test "Python's calls, collections and imports" {
	needs python_calls
	start_target "$FX/python3" -I -S "$TOP/tests/fixtures/recipes/workload.py"
	start_recipe calls "$TARGET" 'function__entry --by'
	start_recipe spans "$TARGET" 'function__entry --span'
	start_recipe gc "$TARGET" 'gc__start --latency'
	start_recipe imports "$TARGET" import__find__load__start
	run_workload
	results_of calls
	expect_same_lines "$(records row key.function count | grep -E '^(branch|leaf) ')" "$(said CALLS)"
	results_of spans
	expect_same_lines "$(records row key.function count | grep -E '^(branch|leaf) ')" "$(said CALLS)"
	(($(total_of '.key.function == "branch"' sum) > $(total_of '.key.function == "leaf"' sum)))
	results_of gc
	expect_same_lines "$(records row key count)" "$(said COLLECTIONS)"
	results_of imports
	expect_same_lines "$(records event values.module)" "$(said IMPORTED)"
}

@test "Python's share of time in the collector" {
	start_target "$FX/python3" -I -S "$TOP/tests/fixtures/recipes/workload.py" collect
	start_recipe share "$TARGET" 'phase gc='
	run_workload
	results_of share
	expect_about "$(total_of '.key.state == "gc"' time_ns)" "$(said COLLECTING)"
	expect_about "$(total_of '.key.state != "gc"' time_ns)" "$(said COLLECTING)"
}

@test "a Python without function markers is told apart from a typing mistake" {
	# Since 3.12 the notes of these markers are missing; here they only have other names.
	sed 's/function__entry/FUNCTION__ENTRY/g; s/function__return/FUNCTION__RETURN/g' "$FX/python3" >python
	chmod +x python
	for probe in usdt:python:function__entry python:function-return 'usdt:python:function__*'; do
		exits 2 sdttrace "$probe" -- ./python -c pass
		expect_refusal 'Python 3.12 removed'
	done
	exits 2 sdttrace usdt:python:gc__strat -- ./python -c pass
	expect_no_text err 3.12
}

@test "the JVM's collections, classes, compilations and contended locks" {
	start_target "${JAVA[@]}" -XX:+DTraceMonitorProbes -Xlog:class+load -Xbatch -XX:+PrintCompilation \
		-XX:CompileCommand=compileonly,Workload::hot Workload
	start_recipe gc "$TARGET" hotspot:gc__begin
	start_recipe classes "$TARGET" hotspot:class__loaded
	start_recipe compiles "$TARGET" hotspot:method__compile__begin
	start_recipe locks "$TARGET" hotspot:monitor__contended__enter
	run_workload
	sed '0,/^READY/d' target >traced
	results_of gc
	expect_counts "hotspot:gc__begin $(said COLLECTIONS)"
	results_of classes
	# Java 21 fires the marker for a few classes that its log leaves out.
	unlogged=$(($(records summary events) - $(grep -c 'source:' traced)))
	[[ $(realpath /usr/lib/jvm/default-java) == *java-17-* ]] && allowed=0 || allowed=2
	((unlogged >= 0 && unlogged <= allowed)) || fail "$unlogged more classes were traced than logged"
	expect_text out Latecomer
	results_of compiles
	expect_equal "$(records event values.method | grep -c '^hot$')" "$(grep -c 'Workload::hot (.* bytes)$' traced)"
	results_of locks
	expect_equal "$(total_of '.key.class | test("Turnstile")' count)" "$(said BLOCKED)"
	expect_no_text err DTraceMonitorProbes
}

@test "the JVM's time in collections" {
	start_target "${JAVA[@]}" -Xlog:gc+cpu Workload 3000000
	start_recipe phases "$TARGET" 'phases hotspot'
	run_workload
	results_of phases
	expect_about "$(total_of '.key.state | test("gc")' time_ns)" \
		"$(sed '0,/^READY/d' target | awk -F '[= ]' '/User=/ { sum += $(NF - 4) + $(NF - 2) } END { printf "%.0f", sum * 1e9 }')"
}

@test "a JVM marker that gives 0 names its flag, and gives more with that flag" {
	local marker flag
	for marker in monitor__contended__enter:Monitor method__entry:Method object__alloc:Alloc; do
		flag=-XX:+DTrace${marker#*:}Probes marker=usdt:hotspot:${marker%:*}
		start_target "${JAVA[@]}" Workload
		trace_target sdttrace "mine=$marker" -c
		expect_counts 'mine 0'
		expect_text err "mine had no hits" "$flag"
		start_target "${JAVA[@]}" "$flag" Workload
		trace_target sdttrace "$marker" -c
		(($(records row count) > 0))
		expect_no_text err "$flag"
	done
}

@test "the flag is named once for a stream of events, and not if another marker shows that it is on" {
	start_target "${JAVA[@]}" Workload
	trace_target sdttrace 'usdt:hotspot:monitor__*' usdt:hotspot:gc__begin
	expect_equal "$(grep -c DTraceMonitorProbes err)" 1
	start_target "${JAVA[@]}" -XX:+DTraceMonitorProbes Workload
	trace_target sdttrace 'usdt:hotspot:monitor__*'
	expect_no_text err DTraceMonitorProbes
}

@test "a provider file can declare a marker once for each number of arguments" {
	cat >releases.d <<-END
		provider mysql {
			probe update__done(int code, long seen, long written);
			probe update__done(int code, long written);
		};
	END
	trace_command sdttrace usdt:mysql:update__done --provider releases.d --print code,seen,written -- "$FX/mysql"
	expect_truth 'probe values' mysql:update__done
	expect_no_text err warning
}
