/*
 * A classifier that derives a class from several fields, which no single --watch could give. It is for server.c.
 *
 *	clang -O2 -g -target bpf -c server.bpf.c
 *	stateprof -p PID --classifier server.bpf.o
 */
#include <probekit/classifier.h>

#include "server.h"

#define LARGE_BODY (1 << 20)

PROBEKIT_VARIABLE(current); /* __thread struct connection * */

PROBEKIT_CLASSIFIER(sample)
{
	struct connection *pointer, connection;
	struct request request;

	/* The target's pointers cannot be followed with `->`. Copy each object, and say so if that fails. */
	if (probekit_read(&pointer, sizeof(pointer), probekit_address(sample, current)))
		return PROBEKIT_UNKNOWN;
	if (!pointer)
		return PROBEKIT_NONE;
	if (probekit_read(&connection, sizeof(connection), pointer))
		return PROBEKIT_UNKNOWN;
	if (!connection.request)
		return probekit_state(sample, "keep-alive");
	if (connection.is_admin)
		return probekit_state(sample, "admin");
	if (connection.retries)
		return probekit_state(sample, "retry");
	if (probekit_read(&request, sizeof(request), connection.request))
		return PROBEKIT_UNKNOWN;
	if (request.body_size >= LARGE_BODY)
		return probekit_state(sample, "upload");
	request.method[sizeof(request.method) - 1] = '\0';
	return probekit_state(sample, request.method);
}
