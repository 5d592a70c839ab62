/* The slowest spans, and call trees. */
#include "output_support.h"

#include "base/clock.h"
#include "report/slowest.h"

static const struct call_tree *add(struct call_graph *graph, uint32_t tid, const char *probe, uint64_t start,
				   uint64_t end, enum call_role role)
{
	static struct event event;

	event = (struct event){ start,		end - start, .is_span = true, .call_role = role,
				.probe = probe, .tid = tid,  .comm = "app" };
	return call_graph_add(graph, &event);
}

static void the_slowest_are_kept_as_copies(void **state)
{
	(void)state;
	struct slowest *slowest = slowest_new(10);
	size_t count;

	for (uint64_t i = 0; i < 1000; i++) {
		uint64_t duration = i * 377 % 1000;
		char text[] = { (char)('0' + duration % 10), '\0' };

		assert_int_equal(slowest_threshold(slowest) == 0, i < 10);
		slowest_offer(slowest,
			      &(struct event){ .duration_ns = duration,
					       .probe = text,
					       .value_count = 2,
					       .names = NAMES(text, "stack"),
					       .values = CELLS({ .kind = CELL_TEXT, .text = text, .length = 1 },
							       STACK({ .function = text })) });
	}
	assert_int_equal(slowest_threshold(slowest), 991);
	const struct event *const *events = slowest_events(slowest, &count);

	assert_int_equal(count, 10);
	for (size_t i = 0; i < count; i++) {
		char text[] = { (char)('9' - i), '\0' };

		assert_int_equal(events[i]->duration_ns, 999 - i);
		assert_string_equal(events[i]->probe, text);
		assert_string_equal(events[i]->names[0], text);
		assert_string_equal(events[i]->values[0].text, text);
		assert_string_equal(events[i]->values[1].stack->frames[0].function, text);
	}
	slowest_free(slowest);
}

static void a_tree_is_in_call_order_and_of_one_thread(void **state)
{
	(void)state;
	struct call_graph *graph = call_graph_new(CALL_GRAPH_MAX_BYTES);
	struct output *output = capture_begin("text");

	add(graph, 1, "stale", 1, 2, CALL_INNER);
	add(graph, 1, "leaf", 20, 30, CALL_INNER);
	add(graph, 2, "foreign", 21, 31, CALL_INNER);
	add(graph, 1, "branch", 20, 30, CALL_INNER);
	add(graph, 1, "sibling", 30, 50, CALL_INNER);
	assert_int_equal(output_call_tree(output, add(graph, 1, "root", 10, 2010, CALL_ROOT)), 0);
	assert_string_equal(capture_end(output), "app 1 [000] 0.000000:\n"
						 "    2.00us  root()\n"
						 "      10ns    branch()\n"
						 "      10ns      leaf()\n"
						 "      20ns    sibling()\n\n");
	assert_null(add(graph, 2, "root", 10, 60, CALL_REJECTED_ROOT));
	assert_int_equal(add(graph, 2, "root", 10, 70, CALL_ROOT)->count, 1);
	call_graph_free(graph);
}

static void overflow_is_counted_and_a_dead_thread_gives_way(void **state)
{
	(void)state;
	struct call_graph *graph = call_graph_new(4096);
	uint64_t later = 60 * NS_PER_SECOND;

	for (uint64_t i = 0; i < 100; i++)
		add(graph, 1, "call", i, i + 1, CALL_INNER);
	for (uint64_t i = 0; i < 100; i++)
		add(graph, 2, "call", later + i, later + i + 1, CALL_INNER);
	const struct call_tree *tree = add(graph, 2, "root", later, later + 100, CALL_ROOT);

	assert_in_range(tree->count, 10, 90);
	assert_int_equal(tree->count + tree->dropped, 101);
	assert_int_equal(call_graph_dropped(graph), tree->dropped);
	call_graph_free(graph);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_slowest_are_kept_as_copies),
		cmocka_unit_test(a_tree_is_in_call_order_and_of_one_thread),
		cmocka_unit_test(overflow_is_counted_and_a_dead_thread_gives_way),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
