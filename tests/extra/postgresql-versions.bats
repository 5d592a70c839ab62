#!/usr/bin/env bats
# --app postgresql on each later version that it knows, from conda-forge. They are installed once, where the user nobody
# can run them.
# bats file_tags=host

load ../cli/helpers
load ../cli/applications

SERVERS=${SERVERS:-/var/tmp/probekit-postgresql}

check_version() {
	local folder=$SERVERS/$1
	[ -x "$folder/bin/postgres" ] || micromamba create -q -y -p "$folder" -c conda-forge "postgresql=$1"
	expect_names_of "$folder/bin/postgres"
	share_with_nobody /etc/hostname
	"${AS_NOBODY[@]}" "$folder/bin/initdb" -D data -U postgres -A trust --no-locale --no-sync >/dev/null
	export PGHOST=$T PGPORT=5432 PGUSER=postgres PGDATABASE=postgres
	in_background "${AS_NOBODY[@]}" "$folder/bin/postgres" -D "$T/data" -k "$T" -c listen_addresses= -c autovacuum=off \
		</dev/null >target 2>&1
	POSTMASTER=$!
	wait_for_text target 'ready to accept connections' "$POSTMASTER"
	block_a_row
	expect_blocked_row_by_name
	expect_sessions_as_the_server_shows_them
}

@test "PostgreSQL 16" {
	check_version 16
}

@test "PostgreSQL 17" {
	check_version 17
}

@test "PostgreSQL 18" {
	check_version 18
}
