/*
 * Prints the totals of a pinned trace, a row a line: probe, keys, count. It needs only libbpf and the public header.
 *
 *	cc read_pinned.c -lbpf -o read_pinned && ./read_pinned /sys/fs/bpf/updates
 */
#include <bpf/bpf.h>
#include <err.h>
#include <limits.h>
#include <probekit/pinned.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int open_map(const char *folder, const char *name, struct bpf_map_info *info)
{
	LIBBPF_OPTS(bpf_obj_get_opts, options, .file_flags = BPF_F_RDONLY);
	__u32 size = sizeof(*info);
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/%s", folder, name);
	memset(info, 0, size);
	int map = bpf_obj_get_opts(path, &options);

	if (map < 0 || bpf_obj_get_info_by_fd(map, info, &size))
		err(1, "%s", path);
	return map;
}

static struct probekit_meta *read_meta(const char *folder)
{
	struct bpf_map_info info;
	int map = open_map(folder, "meta", &info);
	struct probekit_meta *meta = calloc(1, sizeof(*meta) + info.value_size);

	if (!meta || info.type != BPF_MAP_TYPE_ARRAY || bpf_map_lookup_elem(map, &(__u32){ 0 }, meta) ||
	    meta->head.magic != PROBEKIT_MAGIC)
		errx(1, "%s is not a Probekit trace", folder);
	if (meta->head.version != PROBEKIT_LAYOUT_VERSION)
		errx(1, "%s has the unknown layout version %u", folder, meta->head.version);
	if (meta->status == PROBEKIT_STARTING)
		errx(1, "%s has not finished starting", folder);
	return meta;
}

/* The text is the traced program's, so it must not reach a terminal as it is. */
static void print_text(FILE *file, const char *text, size_t size)
{
	for (size_t i = 0; i < size && text[i]; i++)
		fprintf(file, text[i] >= ' ' && text[i] <= '~' && text[i] != '\\' ? "%c" : "\\x%02x",
			(unsigned char)text[i]);
}

/* A float is shown as its bits, and a stack as its key in DIR/stacks. */
static void print_key(const struct probekit_meta *meta, const struct probekit_key_head *head, __u32 column)
{
	const struct probekit_probe *probe = probekit_record(meta, &meta->probes, head->probe);
	const struct probekit_key *key = probekit_record(meta, &meta->keys, column);
	const void *field = (const char *)head + key->offset;

	if (head->other)
		printf("[other]");
	else if (head->unreadable >> column & 1)
		printf(head->negative >> column & 1 ? "[null]" : "[unreadable]");
	else if (probe->key_styles[column] == PROBEKIT_FIELDS)
		printf("[struct]"); /* enum probekit_node says how to take it apart */
	else if (probe->key_styles[column] == PROBEKIT_TEXT)
		print_text(stdout, field, key->size);
	else if (head->negative >> column & 1)
		printf("%lld", *(const __s64 *)field);
	else
		printf("%llu", *(const __u64 *)field);
	printf("%s\t", head->cut >> column & 1 ? "..." : "");
}

static void warn_of_partial_rows(const struct probekit_meta *meta)
{
	const struct probekit_extension *extension = probekit_extension(meta);

	for (__u32 i = 0; extension && i < extension->coverage.count; i++) {
		const struct probekit_coverage *coverage = probekit_record(meta, &extension->coverage, i);
		const struct probekit_probe *probe = probekit_record(meta, &meta->probes, i);

		if (coverage->partial && !probe->is_skipped) {
			print_text(stderr, probe->name, meta->probes.stride);
			fputs(" lacks some of its hits\n", stderr);
		}
	}
}

int main(int argc, char **argv)
{
	struct probekit_total total;
	struct bpf_map_info info;

	if (argc != 2)
		errx(2, "usage: read_pinned DIR");
	struct probekit_meta *meta = read_meta(argv[1]);
	int totals = open_map(argv[1], "totals", &info);
	struct probekit_key_head *key = malloc(info.key_size);

	if (!key || info.key_size != meta->key_size || info.value_size != sizeof(total))
		errx(1, "the totals are not what the meta describes");
	for (const void *last = NULL; bpf_map_get_next_key(totals, last, key) == 0; last = key) {
		if (key->probe >= meta->probes.count || bpf_map_lookup_elem(totals, key, &total))
			continue;
		print_text(stdout,
			   ((const struct probekit_probe *)probekit_record(meta, &meta->probes, key->probe))->name,
			   meta->probes.stride);
		putchar('\t');
		for (__u32 column = 0; column < meta->keys.count; column++)
			print_key(meta, key, column);
		printf("%llu\n", total.count);
	}
	fprintf(stderr, "%llu lost, %llu missed\n", meta->head.counters.lost, meta->head.counters.missed);
	warn_of_partial_rows(meta);
	free(key);
	free(meta);
	return 0;
}
