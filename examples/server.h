/* The types of server.c that its classifier, server.bpf.c, reads. A classifier can share a header like this one. */
#pragma once

struct request {
	char method[8];
	unsigned long body_size;
};

struct connection {
	int is_admin;
	unsigned retries;
	struct request *request; /* NULL between requests */
};
