/*
 * A toy server that knows nothing of tracing, for the classifier in server.bpf.c:
 *
 *	stateprof -F 999 --classifier build/examples/server.bpf.o -- build/examples/server
 */
#include <stddef.h>

#include "server.h"

__thread struct connection *volatile current;

__attribute__((noinline)) static void serve(struct connection *connection, int cost)
{
	current = connection;
	for (volatile int i = 0; i < cost * 1000000; i++)
		continue;
	current = NULL;
}

int main(void)
{
	static struct request get = { "GET", 0 }, post = { "POST", 100 }, upload = { "POST", 8 << 20 };
	static struct connection connections[] = {
		{ .request = &get },
		{ .request = &post },
		{ .request = &upload },
		{ .request = &get, .retries = 2 },
		{ .request = &post, .is_admin = 1 },
	};

	for (int i = 0; i < 50; i++)
		serve(&connections[i % 5], 1 + i % 5);
	return 0;
}
