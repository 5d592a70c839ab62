/* The paths through one function, an instruction at a time. */
#pragma once

#include "binary/elf/binary.h"

#define NO_NODE UINT32_MAX

typedef VEC(uint32_t) node_list;

struct flow_node {
	struct instruction instruction;
	node_list next, previous;
	uint32_t rank;	 /* its index in `order`; an edge to one that is no higher closes a loop */
	bool is_reached; /* from the entry. The others handle exceptions, or are padding */
};

/* All the ways round to one instruction. */
struct flow_loop {
	uint32_t head;
	uint8_t *members; /* a bit for each node */
};

struct flow_graph {
	VEC(struct flow_node) nodes; /* by address */
	node_list order;	     /* reverse postorder */
	bool is_doubtful; /* a body holds data or unknown instructions, so a node may not be an instruction */
	bool has_loops_listed;
	VEC(struct flow_loop) loops;
};

/* Adds the body that holds the address, if it can be decoded and is not there yet. */
void flow_graph_add_body(struct flow_graph *graph, struct binary *file, uint64_t address, struct arena *arena);
/* Links the nodes, once every body has been added. */
void flow_graph_finish(struct flow_graph *graph, uint64_t entry, struct arena *arena);
/* The instruction that starts at the address, or NO_NODE. */
uint32_t flow_node_at(const struct flow_graph *graph, uint64_t address);
/* Appends the nodes of the loop that the edge from `last` back to `head` closes. */
void flow_loop_nodes(const struct flow_graph *graph, uint32_t head, uint32_t last, struct arena *arena,
		     node_list *nodes);
/* Fills `loops`, unless that has been done. */
void flow_graph_list_loops(struct flow_graph *graph, struct arena *arena);
