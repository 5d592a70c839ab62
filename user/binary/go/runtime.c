#include "binary/go/runtime.h"

#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "arch/go_slot.h"
#include "base/error.h"
#include "base/text.h"
#include "binary/go/table.h"

/* The format is described in Go's debug/buildinfo. From 1.18 the version follows the header, with its length first. */
#define BUILD_INFO_MAGIC "\xff Go buildinf:"
#define BUILD_INFO_FLAGS 15
#define BUILD_INFO_HAS_INLINE_STRINGS 2
#define BUILD_INFO_HEADER_SIZE 32

#define G_M 48

/* The offsets in `g` and `m` of runtime/runtime2.go, on 64-bit machines. tests/extra/go-labels.bats runs each. */
static const struct layout {
	const char *release;
	uint16_t m_curg, g_goid, g_labels;
	bool labels_are_map;
} layouts[] = {
	{ "go1.19", 192, 152, 360, true },  { "go1.20", 192, 152, 360, true },	{ "go1.21", 192, 152, 344, true },
	{ "go1.22", 192, 152, 344, true },  { "go1.23", 192, 160, 352, true },	{ "go1.24", 192, 160, 352, false },
	{ "go1.25", 184, 152, 344, false }, { "go1.26", 184, 152, 352, false },
};

bool go_version_parse(const uint8_t *info, size_t size, char version[GO_VERSION_SIZE])
{
	size_t start = BUILD_INFO_HEADER_SIZE + 1;

	if (size < start || memcmp(info, BUILD_INFO_MAGIC, strlen(BUILD_INFO_MAGIC)) != 0 ||
	    !(info[BUILD_INFO_FLAGS] & BUILD_INFO_HAS_INLINE_STRINGS))
		return false;
	size_t length = info[BUILD_INFO_HEADER_SIZE];

	/* The length is a varint, and takes a second byte from 128 on. We keep less than that. */
	start += length >> 7;
	length = MIN(length, GO_VERSION_SIZE - 1);
	if (start + length > size)
		return false;
	memcpy(version, info + start, length);
	version[length] = '\0';
	return true;
}

bool go_layout_of(const char *version, struct pk_go_runtime *runtime)
{
	for (const struct layout *layout = layouts; layout < layouts + COUNT_OF(layouts); layout++) {
		/* A patch's number or a list of experiments may follow. "rc1" may not: the layout can still change. */
		if (!text_starts_with(version, layout->release) || !strchr(". ", version[strlen(layout->release)]))
			continue;
		runtime->g_m = G_M;
		runtime->m_curg = layout->m_curg;
		runtime->g_goid = layout->g_goid;
		runtime->g_labels = layout->g_labels;
		runtime->labels_are_map = layout->labels_are_map;
		return true;
	}
	return false;
}

static const struct go_function *function_named(struct binary *file, const char *name)
{
	vec_each(function, &go_table_of(file)->functions)
		if (!function->is_wrapper && text_equals(function->name, name))
			return function;
	return NULL;
}

static int read_layout(struct binary *file, struct pk_go_runtime *runtime)
{
	char version[GO_VERSION_SIZE];
	GElf_Shdr section;
	size_t size = 0;
	const uint8_t *info = binary_section_named(file, ".go.buildinfo", &section)
				      ? binary_bytes_at(file, section.sh_addr, &size)
				      : NULL;

	if (!info || !go_version_parse(info, MIN(size, section.sh_size), version))
		snprintf(version, sizeof(version), "a Go that does not give its version");
	if (go_layout_of(version, runtime))
		return 0;
	return fail_input("%s was built with %s, and only the runtimes of %s to %s are known", file->path, version,
			  layouts[0].release, layouts[COUNT_OF(layouts) - 1].release);
}

int go_runtime_read(struct binary *file, struct pk_go_runtime *runtime)
{
	const struct go_slot_reader *reader = arch_go_slot_reader(file->arch);
	struct tls_offset_load slot = { .relative_to = BASE_NONE };
	uint8_t code[GO_SLOT_CODE_SIZE];

	*runtime = (struct pk_go_runtime){ .slot_kind = PK_GO_SLOT_NONE };
	if (!reader)
		return fail_input("%s is a 32-bit Go program, whose runtime is not known", file->path);
	if (read_layout(file, runtime))
		return -1;
	const struct go_function *function = function_named(file, reader->function);

	if (function && reader->needs_cgo && !function_named(file, "crosscall2"))
		return 0;
	if (function && binary_read(file, function->address, code, sizeof(code)))
		slot = reader->read(code, function->address);
	if (slot.relative_to == BASE_NONE)
		return fail_input("%s does not show, in %s, where it keeps the running goroutine", file->path,
				  reader->function);
	runtime->slot_kind = slot.relative_to == BASE_THREAD ? PK_GO_SLOT_FIXED : PK_GO_SLOT_IN_GOT;
	runtime->g_slot = slot.relative_to == BASE_THREAD ? slot.offset : (int64_t)slot.got_address;
	return 0;
}

bool go_can_set_labels(struct binary *file)
{
	return function_named(file, "runtime/pprof.runtime_setProfLabel") != NULL;
}
