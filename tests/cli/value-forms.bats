#!/usr/bin/env bats
# What programs pass besides numbers: strings of each language, bytes, addresses, and whole structs and arrays.

load helpers

LANGUAGES=$BUILD/fixtures/languages
SHAPES=$LANGUAGES/shapes
ORDER='{flag=1, id=-7, name="a \"b\"\n\xff", code="xy", colour=GREEN, small=-2, price=1.5, corners=[{x=1, y=2}, {x=3, y=4}], next=0x10}'

# shows OPTION... -- COMMAND: traces in text, and leaves each event from its probe's name on.
shows() {
	exits 0 sdttrace -o events "$@"
	SHOWN=$(sed -E 's/^[^:]*: //' events)
}

expect_shown() {
	local IFS=$'\n'
	expect_equal "$SHOWN" "$*"
}

@test "wide text, bytes, addresses and whole structs are read in the kernel" {
	trace_command sdttrace uprobe:wide uprobe:frame uprobe:connected uprobe:place \
		--print 'title,label,buf(bytes,length),ntop(peer),ntohs(header->port),order->corners' -- "$SHAPES"
	expect_equal "$(records event values | sed -E 's/ ?null ?//g' | uniq)" \
		"$(printf '%s\n' 'report größe €' 'recipe 😀 😀!' 010002ff41 7465787400 '' '127.0.0.1 53' '::1 53' '1 2 3 4')"
}

# bats test_tags=host
@test "wide strings that start alike are different keys, and are cut at a whole character" {
	trace_command sdttrace uprobe:wide --by 'str(title),str(label,3)' --strlen 9 -- "$SHAPES"
	expect_records row 'key truncated' 'report grö absent' 'recipe  😀! str(title)'
}

# bats test_tags=host
@test "a string that stops at a NUL before its length is marked, and draws a warning" {
	shows uprobe:frame --print 'text=str(bytes,length)' -- "$SHAPES"
	expect_shown 'frame: text="\x01"...' 'frame: text="text"' 'frame: text=""'
	expect_text err 'stopped at a NUL' 'buf('
	shows uprobe:frame --print 'text=str(bytes,5)' -n 1 -- "$SHAPES"
	expect_shown 'frame: text="\x01"'
	expect_text err 'stopped at a NUL'
	shows uprobe:greet --print 'text=str(name,64)' -n 1 -- "$SHAPES"
	expect_shown 'greet: text="ann"'
	expect_no_text err warning
}

# bats test_tags=host
@test "a NULL string is told from a failed read, in every format" {
	shows uprobe:greet -- "$SHAPES"
	expect_shown 'greet: name="ann"' 'greet: name=NULL' 'greet: name=?'
	trace_command sdttrace uprobe:greet -- "$SHAPES"
	expect_records event 'values null' 'ann absent' 'null name' 'null absent'
	trace_command sdttrace uprobe:greet --by name -- "$SHAPES"
	expect_records row 'key count null' 'ann 1 absent' 'null 1 name' 'null 1 absent'
	exits 0 sdttrace uprobe:greet --by name --format prometheus -o metrics -- "$SHAPES"
	expect_text metrics 'name="[null]"' 'name="[unreadable]"'
	shows uprobe:greet -f 'name == NULL && (void *)name == NULL' -- "$SHAPES"
	expect_shown 'greet: name=NULL'
	shows uprobe:greet -f 'name != NULL' -- "$SHAPES"
	expect_shown 'greet: name="ann"'
	expect_text err 'undecided: 1 '
}

# bats test_tags=host
@test "a NULL string is the state none" {
	trace_command sdttrace uprobe:greet --mark name@uprobe:greet --print state -- "$SHAPES"
	expect_records event values ann none unknown
}

# bats test_tags=host
@test "ntop() writes addresses as inet_ntop() does" {
	for program in "$SHAPES" ${X86:+"$SHAPES-32"}; do
		trace_command sdttrace uprobe:address --print 'ntop(four),ntop(six)' -- "$program"
		expect_truth values
	done
	trace_command sdttrace uprobe:address --print 'ntop((u32)four.s_addr),ntop((u64)six,16)' -- "$SHAPES"
	expect_truth values
}

# bats test_tags=host
@test "a big-endian field draws a warning unless it is converted" {
	for value in 'header->port' 'header->address + 1' '((struct sockaddr_in *)peer)->sin_port'; do
		shows uprobe:connected --print "$value" -- "$SHAPES"
		expect_text err 'is big-endian' 'use ntoh'
	done
	shows uprobe:connected -f 'ntohs(header->port) == 53' --print 'a=ntohl(header->address):hex,b=ntop(header->address),*header' -n 1 -- "$SHAPES"
	expect_shown 'connected: a=0xa000002 b="10.0.0.2" *header={port=53, address=167772162}'
	expect_no_text err warning
}

# bats test_tags=guest
@test "a port and an address in the kernel" {
	trace_command functrace --ip tcp_connect -f 'ntohs(sk->__sk_common.skc_dport) == 8080' \
		--print 'ntop(sk->__sk_common.skc_daddr),sk->__sk_common.skc_dport' -- \
		unshare --net bash -c 'ip link set lo up; ! : </dev/tcp/127.0.0.1/8080'
	expect_records event values '127.0.0.1 36895'
	expect_text err 'skc_dport is big-endian (__be16)'
}

# bats test_tags=host
@test "a whole struct shows its fields, and as a key ignores its padding" {
	for program in "$SHAPES"{,-clang} ${X86:+"$SHAPES-32"}; do
		shows uprobe:place --print 'it=*order' -n 1 -- "$program"
		expect_shown "place: it=$ORDER"
	done
	trace_command sdttrace uprobe:place --by 'it=*order' -- "$SHAPES"
	expect_records row 'count key.it.price key.it.corners' '2 1.5 1 2 3 4' '1 NaN 1 2 3 4' '1 absent absent'
}

# bats test_tags=host
@test "an array is an array in JSON, and a long one is marked as cut" {
	trace_command sdttrace uprobe:by_value --print 'table,large,bytes=*(u8(*)[3])table[1]' -- "$SHAPES"
	expect_text out '"table":[[1,2,3],[4,5,-6]]' '"bytes":[4,0,0]' '"truncated":["large"]'
	expect_equal "$(records event values.large | wc -w)" 64
}

# bats test_tags=host
@test "a struct that is split over registers" {
	for program in "$SHAPES" ${X86:+"$SHAPES-clang"}; do
		shows uprobe:by_value --print 'point,pair.second,pair.third,mixed' -- "$program"
		expect_shown "by_value: point={x=1, y=-2} pair.second=-4 pair.third=5 mixed={real=$([ -n "$X86" ] && echo '?' || echo 0.5), whole=6}"
	done
}

# bats test_tags=host
@test "the strings, vectors and virtual bases of C++" {
	local long='too long to be kept inside the object'
	for program in "$LANGUAGES"/objects{,-O0} ${X86:+"$LANGUAGES/objects-clang"}; do
		shows uprobe:route uretprobe:route -- "$program"
		expect_shown 'route: path="/cart"' 'route%return: retval="cart"'
		shows uprobe:strings --print 'reference,copy,str(pointer),wide,str(copy,3)' -- "$program"
		expect_shown "strings: reference=\"short\" copy=\"$long\" str(pointer)=\"$long\" wide=\"größe\" str(copy,3)=\"too\""
		trace_command sdttrace uprobe:visit --print 'right->tag,both->right,*both' -- "$program"
		expect_records event values {8,9}' 2 1 3 4 5 2 9'
		shows uprobe:rank --print '*user,user.scores[1]' -- "$program"
		expect_shown 'rank: *user={name="ann", scores=[1, -2]} user.scores[1]=-2' 'rank: *user={name="", scores=[]} user.scores[1]=?'
	done
}

# bats test_tags=host
@test "the strings, slices and structs of Go" {
	shows uprobe:main.{lookup,lists,whole} uretprobe:main.lookup -- "$LANGUAGES/slices-go"
	expect_shown 'main.lookup: id=1 key="alice"' 'main.lookup%return: retval="lice"' \
		'main.lookup: id=2 key="bob"' 'main.lookup%return: retval="ob"' \
		'main.lists: bytes=[104, 105] numbers=[7, -8] words=["a", "", "bc"]' 'main.lists: bytes=[] numbers=[] words=[]' \
		'main.whole: value={small=-1, text="x", inner={flag=1, count=5}}'
	trace_command sdttrace uprobe:main.lookup -f 'key == "bob"' --print 'str(key.str,key.len),str(key,id)' -- "$LANGUAGES/slices-go"
	expect_records event values 'bob bo'
	trace_command sdttrace uprobe:main.lists --print 'str(bytes),buf(numbers),words[2],numbers[2]' -n 1 -- "$LANGUAGES/slices-go"
	expect_records event values 'hi 07000000f8ffffff bc null'
}

# bats test_tags=host
@test "the strings, slices and vectors of Rust" {
	shows uprobe:texts uretprobe:texts uprobe:lists -- "$LANGUAGES/slices-rust"
	expect_shown 'texts: borrowed="alice" reference="größe" owned="owned"' 'texts%return: retval="lice"' \
		'lists: slice=[7, -8] vector=[1, 2, 3]'
}

# bats test_tags=host
@test "the strings and vectors of libc++" {
	local long='too long to be kept inside the object'
	trace_command sdttrace uprobe:route uprobe:strings uprobe:rank --print 'path,reference,copy,str(pointer),*user' -- \
		"$LANGUAGES/objects-libcxx"
	expect_equal "$(records event values | sed 's/null//g' | xargs)" "${X86:+/cart }short $long $long ann 1 -2"
}

# bats test_tags=host
@test "a watched std::string is a state" {
	trace_command sdttrace uprobe:rank --watch activity --print state -- "$LANGUAGES/objects"
	expect_records event values starting 'ranking, with a text that is on the heap'
}

# bats test_tags=host
@test "a marker in a library that is loaded later has every form" {
	trace_command sdttrace late:statement --print 'sql(arg0),buf(arg0,2),*(u8(*)[2])arg0,ntop(arg0,4)' -- \
		"$FX/loader" "$LANGUAGES/liblate.so"
	expect_truth values
}
