#!/usr/bin/env bats
# An entry probe that is moved to a cheaper instruction must see exactly what one at the entry sees.
# bats file_tags=host,x86

load helpers

# shellcheck disable=SC2034 # bats reads it
BATS_TEST_TIMEOUT=180

# watch NAME OPTION...: one of several tracers of the same run. It writes to the files NAME and NAME.err.
watch() {
	in_background sdttrace -v -p "$TARGET" -x "$FX/python3" --format json --buffer 64M -o "$1" "${probes[@]}" "${@:2}" \
		</dev/null 2>"$1.err"
	watchers+=($!)
	wait_for_text "$1.err" $'\nTracing ' $!
}

# calls NAME: a line for each call, in order: the function and the values.
calls() {
	"$FX/pick" "$1" event probe values
}

moved_functions() {
	grep -oP ' \K\w+(?=: probe moved)' | sort -u
}

# expect_moved NAME LEAST: of the functions that ran.
expect_moved() {
	local moved
	moved=$(moved_functions <"$1.err" | comm -12 - ran | wc -l)
	((moved >= $2)) || fail "only $moved functions that ran were moved for $1"
}

@test "counts and arguments are the same with and without --at-entry, over hundreds of Python's functions" {
	# shellcheck disable=SC2016 # for the inner shell
	start_target sh -c 'echo READY; read -r _; exec "$@"' sh "$FX/python3" -I -S -c '
import argparse, asyncio, collections, csv, datetime, json, pickle, struct, weakref
data = {n: (n / 3, str(n) * 2, {n, -n}, b"%d" % n, 1j * n, bytearray(n), range(n), 7**n) for n in range(30)}
assert pickle.loads(pickle.dumps(data)) == data
exec("class A(dict): x = property(lambda s: sorted(repr(data).upper().split()))\nweakref.ref(A), A().x")
for module in "array", "ast", "binascii", "codecs", "math", "time", "unicodedata", "zlib":
    dir(__import__(module))
import ast, math, unicodedata
ast.dump(ast.parse("async def f(a, *b, c=1):\n  try: yield [x for x in b if x]\n  finally: del a"))
datetime.datetime.now(datetime.timezone.utc).isoformat(), json.loads(json.dumps([1.5, "x", None]))
math.fsum(map(math.sqrt, range(9))), unicodedata.normalize("NFD", "\xe9").encode("utf-16"), divmod(7**99, 3**50)
asyncio.run(asyncio.sleep(0))
import decimal, io, itertools, logging, random, re, tempfile
with tempfile.TemporaryFile("w+") as file:
    csv.writer(file).writerows(itertools.permutations(re.findall(r"\w", "%s %5.2f {}".format(1) % ("a", 2)), 2))
    file.seek(0), file.readlines(), collections.deque(range(9), 3).rotate(), memoryview(b"abcd").cast("I").tolist()'
	watchers=()
	mapfile -t probes < <(sdttrace -v --dry-run -c "uprobe:$FX/python3:*" 2>&1 | moved_functions | sed 's/^/uprobe:/')
	# The fewer registers are read, the more probes can move. The last two arguments are on the stack.
	watch reference --at-entry --print arg0,arg1,arg2,arg3,arg4,arg5,arg6,arg7
	watch all --print arg0,arg1,arg2,arg3,arg4,arg5,arg6,arg7
	watch some --print arg0,arg6
	watch counts -c
	release_target
	await "$TARGET"
	for watcher in "${watchers[@]}"; do
		await "$watcher"
	done

	expect_no_text reference.err 'probe moved'
	calls reference >expected
	cut -d ' ' -f 1 expected | sort -u >ran
	expect_moved counts 200
	expect_moved some 150
	expect_moved all 100
	# A moved probe fires after one at the entry, so the aliases of one function can come in another order.
	cmp <(calls all | sort) <(sort expected)
	cmp <(calls some | sort) <("$FX/pick" reference event probe values.arg0 values.arg6 | sort)
	cmp <("$FX/pick" counts row probe count | grep -v ' 0$' | sort) \
		<(awk '{ count[$1]++ } END { for (name in count) print name, count[name] }' expected | sort)
}
