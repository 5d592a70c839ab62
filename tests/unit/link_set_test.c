/* A link set on real descriptors. The write end of a pipe stands for a link, as its reader sees when it is closed. */
#include <fcntl.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <unistd.h>

#include <cmocka.h>

#include "attach/link_set.h"

#define LINKS 40

static void add_pipes(struct link_set *set, int *readers, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		int ends[2];

		assert_int_equal(pipe2(ends, O_NONBLOCK), 0);
		readers[i] = ends[0];
		link_set_add(set, (struct link){ .descriptor = ends[1], .is_kprobe = i % 2 });
	}
}

static size_t count_closed(const int *readers)
{
	size_t closed = 0;

	for (size_t i = 0; i < LINKS; i++)
		closed += read(readers[i], &(char){ 0 }, 1) == 0;
	return closed;
}

static void a_move_keeps_links_open_and_in_order(void **state)
{
	(void)state;
	struct link_set first = { 0 }, second = { 0 };
	int readers[LINKS];

	add_pipes(&first, readers, LINKS / 2);
	add_pipes(&second, readers + LINKS / 2, LINKS / 2);
	link_set_move(&second, &first);
	assert_int_equal(second.count, 0);
	link_set_undo(&second);
	assert_int_equal(count_closed(readers), 0);
	assert_int_equal(first.count, LINKS);
	for (size_t i = 0; i < LINKS; i++) {
		assert_int_equal(first.items[i].is_kprobe, i % 2);
		assert_int_equal(write(first.items[i].descriptor, "x", 1), 1);
		assert_int_equal(read(readers[i], &(char){ 0 }, 1), 1);
	}
	link_set_undo(&first);
	assert_int_equal(count_closed(readers), LINKS);
}

static void closing_now_returns_with_all_closed_and_holds_on_again(void **state)
{
	(void)state;
	struct pk_control control = { .holds_end_ns = 1 };
	struct loader loader = { .control = &control };
	struct link_cleanup cleanup = { .loader = &loader, .reaper = link_reaper_new() };
	struct link_set set = { 0 };
	int readers[LINKS];

	add_pipes(&set, readers, LINKS);
	link_set_close_now(&set, &cleanup);
	assert_int_equal(count_closed(readers), LINKS);
	assert_int_equal(set.count, 0);
	assert_int_equal(control.holds_end_ns, 0);
	link_reaper_finish(cleanup.reaper);
}

static int fail_at_third(void *calls, struct link link __attribute__((unused)))
{
	return ++*(int *)calls == 3 ? -1 : 0;
}

static void pinning_stops_at_a_failure_and_closes_nothing(void **state)
{
	(void)state;
	struct link_set set = { 0 };
	int readers[LINKS], calls = 0;

	add_pipes(&set, readers, LINKS);
	assert_int_equal(link_set_pin(&set, fail_at_third, &calls), -1);
	assert_int_equal(calls, 3);
	assert_int_equal(count_closed(readers), 0);
	link_set_undo(&set);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_move_keeps_links_open_and_in_order),
		cmocka_unit_test(closing_now_returns_with_all_closed_and_holds_on_again),
		cmocka_unit_test(pinning_stops_at_a_failure_and_closes_nothing),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
