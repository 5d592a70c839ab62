/* The value of DIR/meta, to and from what it describes. Nothing here calls the kernel. */
#pragma once

#include "plan/schema.h"
#include "store/pin/probed_file.h"

struct pin_state {
	uint64_t value, set;
	const char *name;
};

struct pin_file {
	__u8 build_id[PROBEKIT_BUILD_ID_SIZE];
	const char *path;
};

typedef VEC(struct pin_file) pin_file_list;

struct pin_description {
	struct schema schema;
	VEC(struct pin_state) states;
	pin_file_list files;
	probed_file_list probed_files;
	VEC(struct probekit_file_use) file_uses;
};

/* All of the value that comes before the tables' records. */
struct pin_layout {
	struct probekit_meta meta;
	struct probekit_extension extension;
};

/* Fills a zeroed `layout`, and gives the size of the whole value; 0, with an error. */
size_t pin_meta_lay_out(struct pin_layout *layout, const struct pin_description *description, size_t spare_records);
/* `meta` is a whole value that has been laid out. Fails, and writes nothing, if the spare room is not enough. */
int pin_meta_write(struct probekit_meta *meta, const struct pin_description *description);

/* Whether the value is ours, in any version. */
bool pin_meta_has_magic(const void *value, size_t size);
/* Refuses a version that we do not know. The value has our magic, and `folder` is for the error. */
int pin_meta_check_version(const void *value, const char *folder);
/* Takes any bytes that are aligned as from malloc(). The description points into them. */
int pin_meta_parse(const void *value, size_t size, const char *folder, struct arena *arena,
		   struct pin_description *description);
