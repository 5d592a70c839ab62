/*
 * The layouts are those of CPython's Include/internal, on 64-bit machines. From 3.13 on, _PyRuntime starts with a
 * _Py_DebugOffsets, which has most of the offsets; but the layout of that differs by version too.
 */
#include "binary/python/interpreter.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/text.h"
#include "binary/code/body.h"
#include "binary/elf/dynamic.h"
#include "binary/elf/symbols.h"

#define DEBUG_COOKIE "xdebugpy"
#define DEBUG_FREE_THREADED_AT 16
/* A code object ends in _co_firsttraceable and co_extra, and a string's longer head adds its UTF-8 form. */
#define FIRST_TRACEABLE_BEFORE_BYTECODE 16
#define OTHER_TEXT_AFTER_ASCII 16
#define ESCAPED_BYTES 0xdc80 /* PEP 383 */

struct version {
	unsigned minor;
	bool has_debug_offsets; /* `layout` then says where in those each offset is */
	struct pk_python_layout layout;
};

/* clang-format off */
static const struct version versions[] = {
	{ 11, false, { .first_interpreter = 40, .next_interpreter = 0, .first_thread = 16, .next_thread = 8,
		       .thread_id = 152, .c_frame = 56, .current_frame = 8, .previous = 48, .code = 32,
		       .instruction = 56, .owner = 69, .is_entry = 68, .path = 112, .name = 128, .line_table = 136,
		       .first_line = 72, .first_traceable = 168, .bytecode = 184, .ascii_text = 48, .other_text = 72 } },
	{ 12, false, { .first_interpreter = 40, .next_interpreter = 0, .first_thread = 72, .next_thread = 8,
		       .thread_id = 136, .c_frame = 56, .current_frame = 0, .previous = 8, .code = 0,
		       .instruction = 56, .owner = 70, .path = 112, .name = 128, .line_table = 136,
		       .first_line = 68, .first_traceable = 176, .bytecode = 192, .ascii_text = 40, .other_text = 56 } },
	{ 13, true, { .first_interpreter = 40, .next_interpreter = 64, .first_thread = 72, .next_thread = 168,
		      .thread_id = 192, .current_frame = 184, .previous = 232, .code = 240, .instruction = 248,
		      .owner = 264, .path = 280, .name = 296, .line_table = 304, .first_line = 312, .bytecode = 344,
		      .ascii_text = 560 } },
	{ 14, true, { .first_interpreter = 40, .next_interpreter = 64, .first_thread = 72, .next_thread = 192,
		      .thread_id = 216, .current_frame = 208, .previous = 256, .code = 264, .instruction = 272,
		      .owner = 288, .path = 320, .name = 336, .line_table = 344, .first_line = 352, .bytecode = 384,
		      .ascii_text = 640 } },
};
/* clang-format on */

/* 0 if the file does not define it. The whole table of symbols is slow to read, so the exported ones come first. */
static uint64_t address_of(struct binary *file, const char *name, bool may_be_hidden)
{
	const struct raw_symbols *exported = binary_dynamic_symbols(file);
	struct arena scratch = { 0 };
	symbol_list found = { 0 };
	GElf_Sym symbol;

	for (size_t i = 0; i < exported->count; i++)
		if (text_equals(raw_symbol_at(exported, i, &symbol) ?: "", name))
			return symbol.st_shndx == SHN_UNDEF ? 0 : symbol.st_value;
	if (may_be_hidden)
		binary_symbols_named(file, name, &scratch, &found);
	uint64_t address = found.count ? found.items[0].address : 0;

	arena_free(&scratch);
	return address;
}

static uint64_t word_at(const struct binary *file, uint64_t address)
{
	uint64_t word;

	return binary_read(file, address, &word, sizeof(word)) ? word : UINT64_MAX;
}

/* False if they are not as we expect, as in a pre-release. */
static bool read_debug_offsets(const struct binary *file, uint64_t runtime, struct pk_python_layout *layout)
{
	uint16_t fields[sizeof(*layout) / sizeof(uint16_t)];
	uint64_t cookie = word_at(file, runtime);

	memcpy(fields, layout, sizeof(fields));
	for (size_t i = 0; i < COUNT_OF(fields); i++) {
		uint64_t offset = fields[i] ? word_at(file, runtime + fields[i]) : 0;

		if (offset > UINT16_MAX)
			return false;
		fields[i] = (uint16_t)offset;
	}
	memcpy(layout, fields, sizeof(fields));
	layout->first_traceable = layout->bytecode - FIRST_TRACEABLE_BEFORE_BYTECODE;
	layout->other_text = layout->ascii_text + OTHER_TEXT_AFTER_ASCII;
	return !memcmp(&cookie, DEBUG_COOKIE, sizeof(cookie)) && layout->instruction < layout->owner &&
	       layout->owner < PK_PYTHON_OBJECT_SIZE && layout->line_table < layout->first_traceable &&
	       layout->bytecode <= PK_PYTHON_OBJECT_SIZE;
}

/* `number` is a PY_VERSION_HEX. Gives the words that say why it is not supported, which may be none; else NULL. */
static const char *find_layout(struct binary *file, uint32_t number, struct python_interpreter *interpreter)
{
	const struct version *version = NULL;

	for (size_t i = 0; i < COUNT_OF(versions); i++)
		if (number >> 16 == (3 << 8 | versions[i].minor))
			version = &versions[i];
	if (!version)
		return "";
	if (binary_word_size(file) != sizeof(uint64_t))
		return "a 32-bit ";
	if ((number >> 4 & 0xf) < 0xc)
		return "an alpha or beta of ";
	if (version->has_debug_offsets && word_at(file, interpreter->runtime + DEBUG_FREE_THREADED_AT) == 1)
		return "a free-threaded ";
	interpreter->layout = version->layout;
	/* Py_TRACE_REFS made every object longer, up to 3.12. */
	bool is_usual = version->has_debug_offsets
				? read_debug_offsets(file, interpreter->runtime, &interpreter->layout)
				: !address_of(file, "PyModule_Create2TraceRefs", false);

	return is_usual && interpreter->runtime && interpreter->evaluator ? NULL : "an unusual build of ";
}

bool python_interpreter_read(struct binary *file, struct python_interpreter *interpreter)
{
	GElf_Shdr section;
	bool has_section = binary_section_named(file, ".PyRuntime", &section);
	uint32_t number = 0;

	if (!has_section && (!strstr(path_basename(file->path), "python") ||
			     !binary_is_code(file, address_of(file, "PyEval_EvalCode", false))))
		return false;
	*interpreter = (struct python_interpreter){ .runtime = address_of(file, "_PyRuntime", has_section),
						    .evaluator = address_of(file, PYTHON_EVALUATOR, has_section) };
	uint64_t version = address_of(file, "Py_Version", has_section);

	if (!version || !binary_read(file, version, &number, sizeof(number))) {
		snprintf(interpreter->description, sizeof(interpreter->description), "a Python %s",
			 has_section && !interpreter->runtime ? "with no symbols at all" : "older than 3.11");
		return true;
	}
	const char *objection = find_layout(file, number, interpreter);

	interpreter->is_supported = !objection;
	snprintf(interpreter->description, sizeof(interpreter->description), "%sPython %u.%u", objection ?: "",
		 number >> 24, number >> 16 & 0xff);
	return true;
}

bool python_file_describe(struct binary *file, struct pk_python_file *description)
{
	struct python_interpreter python;
	struct stat status;
	uint64_t offset;

	if (!python_interpreter_read(file, &python) || !python.is_supported ||
	    !binary_offset_of(file, python.evaluator, &offset) || fstat(file->fd, &status) || binary_has_changed(file))
		return false;
	*description = (struct pk_python_file){ .size = (uint64_t)status.st_size,
						.inode = (uint32_t)status.st_ino,
						.code_offset = offset,
						.code_address = python.evaluator,
						.runtime = python.runtime,
						.layout = python.layout };
	return true;
}

bool python_files_equal(const struct pk_python_file *left, const struct pk_python_file *right)
{
	return left->size == right->size && left->inode == right->inode;
}

uint64_t python_evaluator_cold_part(struct binary *file, const struct python_interpreter *interpreter)
{
	struct body body;

	return body_bounds(file, interpreter->evaluator, &body) ? body_possible_cold_part(file, &body) : 0;
}

static size_t put_utf8(char *out, uint32_t character)
{
	size_t size = character < 0x800 ? 2 : character < 0x10000 ? 3 : 4;

	if (character < 0x80 || character - ESCAPED_BYTES < 0x80) {
		*out = (char)(character ?: '?');
		return 1;
	}
	for (size_t i = size - 1; i > 0; i--, character >>= 6)
		out[i] = (char)(0x80 | (character & 0x3f));
	out[0] = (char)(0xff00 >> size | (character & 0x3f));
	return size;
}

const char *python_text(const struct pk_python_text *text, const uint8_t *bytes, struct arena *arena)
{
	char *result = arena_array(arena, 1, sizeof("...") + 2UL * text->size);
	char *end = stpcpy(result, text->lacks_start ? "..." : "");
	size_t width = text->width == 2 || text->width == 4 ? text->width : 1;

	for (size_t at = 0; at + width <= text->size; at += width) {
		uint32_t character = 0;

		memcpy(&character, bytes + at, width);
		end += put_utf8(end, character);
	}
	return result;
}

/* The names in frozen modules are all ASCII. */
static const char *frozen_text(struct binary *file, const struct pk_python_layout *layout, uint64_t slot,
			       struct arena *arena)
{
	uint64_t string = binary_pointer_at(file, slot), state = word_at(file, string + PK_PYTHON_STRING_STATE_AT);
	const char *text = binary_string_at(file, string + layout->ascii_text);

	return text && (state & PK_PYTHON_STRING_IS_ASCII) ? arena_strndup(arena, text, PK_PYTHON_PATH_SIZE) : NULL;
}

bool python_frozen_line(struct binary *file, const struct python_interpreter *interpreter, uint64_t code,
			uint32_t instruction, struct arena *arena, struct source_line *line)
{
	const struct pk_python_layout *layout = &interpreter->layout;
	struct pk_python_line_reader reader = { .wanted = instruction };
	size_t available = 0;

	if (!binary_read(file, code + layout->first_line, &reader.line, sizeof(reader.line)))
		return false;
	uint64_t table = binary_pointer_at(file, code + layout->line_table);
	uint64_t size = word_at(file, table + PK_PYTHON_SIZE_AT);
	const uint8_t *bytes = binary_bytes_at(file, table + PK_PYTHON_BYTES_AT, &available);

	for (size_t at = 0; bytes && size <= available && at < size; at++)
		if (!pk_python_take_line_byte(&reader, bytes[at]))
			break;
	*line = (struct source_line){ frozen_text(file, layout, code + layout->name, arena),
				      frozen_text(file, layout, code + layout->path, arena), pk_python_line(&reader) };
	return line->function && line->file;
}
