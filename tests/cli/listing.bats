#!/usr/bin/env bats
# sdttrace -l
# bats file_tags=host

load helpers

sites_by_readelf() {
	readelf -n "$1" | awk '$1 == "Provider:" { provider = $2 } $1 == "Name:" { sites[provider ":" $2]++ }
		END { for (marker in sites) print marker, sites[marker] }'
}

@test "markers and their sites agree with readelf" {
	for file in "$FX"/{mysql,operands-32,sites-3000,python3.11,jdk/lib/server/libjvm.so} "$POSTGRES_BIN/postgres"; do
		echo "with $file"
		exits 0 sdttrace -l -x "$file" --format json
		expect_records probe 'probe sites' "$(sites_by_readelf "$file")"
	done
}

@test "a pattern narrows the list" {
	exits 0 sdttrace -l 'usdt:mysql:query*' -x "$FX/mysql" --format json
	expect_records probe 'probe file semaphore' "mysql:query__"{start,done}" $(realpath "$FX/mysql") true"
}

@test "a process's list includes its libraries" {
	start_target "$FX/loader" "$FX/libplugin.so" early
	exits 0 sdttrace -l 'usdt:plugin:*' -p "$TARGET" --format json
	expect_records probe 'probe file' "plugin:call $(realpath "$FX/libplugin.so")"
}

@test "-v shows the site, the semaphore, and each argument's name, type and location" {
	readelf -n "$FX/mysql" | grep -A2 'Name: update__start' >note
	[[ $(<note) =~ Location:\ 0x0*([0-9a-f]+).*Semaphore:\ 0x0*([0-9a-f]+).*Arguments:\ 8@([^ ]+) ]]
	local facts=("${BASH_REMATCH[@]:1}")
	exits 0 sdttrace -l usdt:mysql:update__start -v -x "$FX/mysql"
	expect_text out query 'char *' "${facts[@]}"
}

@test "listing a readable file needs no root" {
	share_with_nobody "$BUILD/bin/sdttrace" "$FX/app"
	exits 0 "${AS_NOBODY[@]}" ./sdttrace -l -x ./app
	expect_text out app:plain app:never
}

@test "listing together with a tracing option is an error" {
	exits 2 sdttrace -l -x "$FX/app" -c
	expect_refusal
}
