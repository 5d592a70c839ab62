#!/usr/bin/env bats
# Debian's own PostgreSQL, Python and OpenJDK, against what each reports of itself.

load helpers

@test "PostgreSQL, traced by its postmaster's pid, gives each statement of new connections" {
	start_postgres
	start_tracer sdttrace -p "$POSTMASTER" --format json usdt:postgresql:query__start
	first=$(sql 'SELECT pg_backend_pid()' 'SET work_mem = 1024')
	second=$(sql 'SELECT 0 + pg_backend_pid()')
	stop_tracer
	expect_records event 'pid values' "$first SELECT pg_backend_pid()" "$first SET work_mem = 1024" \
		"$second SELECT 0 + pg_backend_pid()"
}

# bats test_tags=host
@test "PostgreSQL's checkpoint marker has the value of a global" {
	start_postgres
	start_tracer sdttrace -p "$POSTMASTER" --format json usdt:postgresql:checkpoint__done --print arg1
	buffers=$(sql CHECKPOINT "SELECT setting FROM pg_settings WHERE name = 'shared_buffers'")
	stop_tracer
	expect_records event values "$buffers"
}

@test "Python's function entries and collections are all seen" {
	needs python_calls
	start_target "$FX/python3" -I -S -c '
import gc, os, sys
def visit(): pass
gc.disable()
print("READY", flush=True)
os.read(0, 1)
for _ in range(25):
    visit()
    print("TRUTH python:function__entry <string> visit", visit.__code__.co_firstlineno)
for generation in 2, 0, 1:
    gc.collect(generation)
    print("TRUTH python:gc__start", generation)
sys.stdout.flush()
os._exit(0)'
	trace_target sdttrace usdt:python:function__entry usdt:python:gc__start
	expect_truth 'probe values'
}

# bats test_tags=host
@test "Python's calls nest, though they share one C frame, through exceptions and generators" {
	needs python_calls
	script='
import gc
gc.disable()
def fail(): raise ValueError
def numbers(): yield 1
def inner():
    try: fail()
    except ValueError: sum(numbers())
def outer():
    inner()
    gc.collect(1)
for _ in range(5): outer()'
	trace_command sdttrace usdt:python:function__entry --span --by function -f 'file == "<string>"' \
		-- "$FX/python3" -I -S -c "$script"
	expect_records row 'key count' '<module> 1' 'outer 5' 'inner 5' 'fail 5' 'numbers 10'
	expect_records summary unfinished 0
	trace_command sdttrace usdt:python:gc__start -f 'generation == 1' --by state \
		--phase call=usdt:python:function__entry,usdt:python:function__return -- "$FX/python3" -I -S -c "$script"
	expect_records row 'key count' 'call 5'
}

# bats test_tags=host,x86
@test "a launched JVM's collections match its log, from the first" {
	for collector in Serial G1; do
		trace_command sdttrace -c usdt:hotspot:gc__begin -- \
			"$FX/jdk/bin/java" "-XX:+Use${collector}GC" -XX:-UsePerfData -Xlog:gc -cp "$FX" Collect
		expect_counts "hotspot:gc__begin $(grep -c Pause target)"
	done
}

# bats test_tags=host,x86
@test "the JVM's strings are read by pointer and length" {
	trace_command sdttrace usdt:hotspot:class__loaded -- \
		"$FX/jdk/bin/java" -XX:-UsePerfData -Xlog:class+load -cp "$FX" Collect
	records event values | cut -d ' ' -f 1 >classes
	expect_text classes $'\nCollect\n' $'\njava/lang/Object\n'
	expect_equal "$(wc -l <classes)" "$(grep -c 'source:' target)"
}
