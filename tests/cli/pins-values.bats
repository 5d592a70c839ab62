#!/usr/bin/env bats
# Keys that are more than a number or a text keep their meaning in a pinned trace.
# bats file_tags=host

load helpers
# shellcheck source=pins.bash
source "$BATS_TEST_DIRNAME/pins.bash"

@test "a pin has whole structs and NULL strings" {
	start_target "$BUILD/fixtures/languages/shapes"
	detach sdttrace uprobe:place --by 'it=*order,name=order->name' -f 'order != NULL'
	release_target
	await "$TARGET"
	show_json
	expect_records row 'count key.it.colour key.it.price key.it.corners null' '2 GREEN 1.5 1 2 3 4 absent' '1 GREEN NaN 1 2 3 4 name'
}
