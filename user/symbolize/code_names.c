#include "symbolize/code_names.h"

#include <inttypes.h>
#include <string.h>

#include "base/log.h"
#include "base/text.h"
#include "binary/dwarf/debug_info.h"
#include "binary/elf/dynamic.h"
#include "binary/go/lines.h"

#define MAX_INFLATED_MIB 512
#define MAX_NAME_LENGTH 16384

const char *keep_name(struct kept_names *names, const char *text)
{
	if (!text)
		return NULL;
	size_t length = strnlen(text, MAX_NAME_LENGTH);
	void **kept = hashmap_slot(&names->texts, text, length);

	if (!*kept)
		*kept = arena_strndup(&names->arena, text, length);
	return *kept;
}

void kept_names_free(struct kept_names *names)
{
	hashmap_free(&names->texts);
	hashmap_free(&names->lost_files);
	arena_free(&names->arena);
}

void file_names_free(struct file_names *known)
{
	inlined_calls_free(&known->inlined);
	function_bounds_free(&known->bounds);
	*known = (struct file_names){ 0 };
}

/*
 * Nearly every stack has a frame in the C library, whose debug package is often there only for gdb or valgrind. Its
 * DWARF would double the memory and the start-up time of a small trace.
 */
static bool is_worth_reading_dwarf(struct binary *file, bool wants_places)
{
	if (!wants_places &&
	    (binary_is_loader(file) || text_starts_with(binary_dynamic_string(file, DT_SONAME) ?: "", "libc.so")))
		return false;
	if (debug_info_size(file).inflated >> 20 <= MAX_INFLATED_MIB)
		return true;
	log_warning("stacks lack the inlined frames of %s, as its DWARF would take over %d MiB; decompress it with "
		    "objcopy --decompress-debug-sections",
		    file->path, MAX_INFLATED_MIB);
	return false;
}

static void examine_interpreter(const struct kept_names *names, struct file_names *known, struct binary *file)
{
	if (names->python == PYTHON_IS_DECLINED || !python_interpreter_read(file, &known->python))
		return;
	if (!known->python.is_supported) {
		log_warning(
			"%s is %s, so its stacks have only native frames; Python frames need CPython " PYTHON_VERSIONS,
			file->path, known->python.description);
	} else if (names->python == PYTHON_IS_UNEXPECTED) {
		log_warning("%s is %s, but the trace began without Python frames; trace again with --python on",
			    file->path, known->python.description);
	} else {
		known->has_python = true;
		known->cold_evaluator = python_evaluator_cold_part(file, &known->python);
	}
}

static void examine(const struct kept_names *names, struct file_names *known, struct binary *file)
{
	known->was_examined = true;
	examine_interpreter(names, known, file);
	/* Between Python frames, what the interpreter has inlined would only be noise. */
	known->reads_dwarf = !known->has_python && is_worth_reading_dwarf(file, names->wants_places);
}

/* Stripping leaves the bounds of functions, so one with no symbol is called after where it starts in the file. */
static struct frame holding_frame(struct kept_names *names, struct file_names *known, const struct code_query *query,
				  struct arena *scratch)
{
	struct frame frame = { keep_name(names, query->function), query->path, .offset = query->function_offset };
	uint64_t start;

	if (frame.function)
		return frame;
	frame.offset = query->offset;
	if (function_start_at(query->file, &known->bounds, query->address, &start)) {
		frame.offset = query->address - start;
		frame.function = keep_name(names, arena_printf(scratch, "%s+0x%" PRIx64, path_basename(query->path),
							       query->offset - frame.offset));
	}
	return frame;
}

static enum frame_kind kind_of(const struct file_names *known, const struct code_query *query,
			       const struct frame *frame)
{
	if (!known->has_python)
		return FRAME_NATIVE;
	if (frame->function && (text_starts_with(frame->function, PYTHON_EVALUATOR) ||
				query->address - frame->offset == known->cold_evaluator))
		return FRAME_EVALUATOR;
	return FRAME_INTERPRETER;
}

static uint32_t frame_size_at(struct binary *file, uint64_t address)
{
	unsigned base;
	int64_t size;

	if (!debug_info_cfa_at(file, address, &base, &size) || base != file->arch->dwarf.sp)
		return 0;
	return size > 0 ? (uint32_t)size : 1;
}

/* It starts where pprof expects the loader to have mapped it from: at a multiple of the segment's alignment. */
static const struct code_segment *segment_of(struct kept_names *names, struct file_names *known,
					     const struct code_query *query)
{
	const GElf_Phdr *header = binary_segment_at(query->file, query->address);
	char build_id[2 * MAX_BUILD_ID_SIZE + 1];

	if (known->segment && query->address >= known->segment->start && query->address < known->segment->end)
		return known->segment;
	uint64_t start = header ? header->p_vaddr - header->p_vaddr % (header->p_align ?: 1) : query->address;

	if (query->address - start > query->offset)
		start = query->address - query->offset;
	build_id_to_text(query->file->build_id, query->file->build_id_size, build_id);
	struct code_segment segment = { .path = query->path,
					.build_id = keep_name(names, build_id),
					.start = start,
					.end = header ? header->p_vaddr + header->p_memsz : query->address + 1,
					.offset = query->offset - (query->address - start),
					.is_program = !binary_is_library(query->file) };

	known->segment = arena_copy(&names->arena, &segment, sizeof(segment));
	return known->segment;
}

static const struct code_place *place_of(struct kept_names *names, struct file_names *known,
					 const struct code_query *query, const struct source_line *line)
{
	struct code_place place = { .function = keep_name(names, line->function ?: query->function),
				    .source = keep_name(names, line->file),
				    .line = line->line,
				    .segment = segment_of(names, known, query),
				    .address = query->address };

	return arena_copy(&names->arena, &place, sizeof(place));
}

struct code_names code_names_find(struct kept_names *names, struct file_names *known, const struct code_query *query)
{
	struct arena scratch = { 0 };
	source_line_list lines = { 0 };

	if (!known->was_examined)
		examine(names, known, query->file);
	if (!go_lines_at(query->file, query->address, &scratch, &lines) &&
	    !(known->reads_dwarf &&
	      dwarf_lines_at(query->file, &known->inlined, query->address, names->wants_places, &scratch, &lines)))
		vec_push(&scratch, &lines, (struct source_line){ 0 });
	struct frame *frames = arena_array(&names->arena, lines.count, sizeof(*frames));
	struct frame holder = holding_frame(names, known, query, &scratch);
	struct code_names result = { frames, .count = lines.count };

	for (size_t i = 0; i < lines.count; i++) {
		frames[i] = holder;
		frames[i].kind = known->has_python ? FRAME_INTERPRETER : FRAME_NATIVE;
		frames[i].is_inlined = i + 1 < lines.count;
		if (frames[i].is_inlined)
			frames[i].function = keep_name(names, lines.items[i].function);
		else
			frames[i].kind = kind_of(known, query, &holder);
		if (names->wants_places)
			frames[i].place = place_of(names, known, query, &lines.items[i]);
	}
	if (frames[lines.count - 1].kind == FRAME_EVALUATOR)
		result.frame_size = frame_size_at(query->file, query->address);
	arena_free(&scratch);
	return result;
}

/* With no segments to go by, addresses are offsets in the file. */
const struct code_place *code_place_in_lost_file(struct kept_names *names, const char *path, uint64_t offset)
{
	uint64_t segment_key = (uintptr_t)path, place_key[] = { segment_key, offset };

	if (!names->wants_places)
		return NULL;
	void **segment = hashmap_slot(&names->lost_files, &segment_key, sizeof(segment_key));
	void **place = hashmap_slot(&names->lost_files, place_key, sizeof(place_key));
	bool is_build_id = path[strspn(path, "0123456789abcdef")] == '\0';

	if (!*segment)
		*segment = arena_copy(&names->arena,
				      &(struct code_segment){ path, is_build_id ? path : "", .end = UINT32_MAX },
				      sizeof(struct code_segment));
	if (!*place)
		*place = arena_copy(&names->arena, &(struct code_place){ .segment = *segment, .address = offset },
				    sizeof(struct code_place));
	return *place;
}
