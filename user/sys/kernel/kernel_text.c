#include "sys/kernel/kernel_text.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

/* The kernel's KSYM_NAME_LEN is 512. */
#define MAX_LINE 1024

static uint8_t current_region(const struct kernel_text *text)
{
	if (text->is_outside_functions)
		return REGION_NOT_FUNCTIONS;
	return text->uninstrumented_depth ? REGION_UNINSTRUMENTED : REGION_CODE;
}

static bool is_uninstrumented_section(const char *name)
{
	static const char *const prefixes[] = { "__entry_", "__irqentry_", "__noinstr_", "__cpuidle_", "__kprobes_" };

	for (size_t i = 0; i < COUNT_OF(prefixes); i++)
		if (text_starts_with(name, prefixes[i]))
			return true;
	return false;
}

/*
 * Follows the linker's labels around sections, and says whether this is one. Their order is used, and not their
 * addresses, which may be hidden. An empty section's end can come before its start, so the depth may wrap for a line.
 */
static bool follow_section_label(struct kernel_text *text, const char *name, uint64_t address)
{
	if (name[0] != '_')
		return false;
	bool starts = text_ends_with(name, "_text_start"), ends = text_ends_with(name, "_text_end");

	if (name[1] != '_' || (!starts && !ends))
		return text_equals(name, "_stext") || text_equals(name, "_text") || text_equals(name, "_sinittext");
	if (is_uninstrumented_section(name))
		text->uninstrumented_depth += starts ? 1 : -1;
	for (size_t i = text->count; address && i && text->symbols[i - 1].address == address; i--)
		if (text->symbols[i - 1].region != REGION_END)
			text->symbols[i - 1].region = current_region(text);
	return true;
}

static bool is_padding_or_label(const char *name)
{
	return name[0] == '$' || name[0] == '.' || text_starts_with(name, "__pfx_") || text_starts_with(name, "__cfi_");
}

static uint16_t module_number(struct kernel_text *text, const char *module)
{
	string_list *modules = &text->modules;

	if (modules->count < UINT16_MAX &&
	    (!modules->count || !text_equals(modules->items[modules->count - 1], module)))
		vec_push(&text->arena, modules, arena_strdup(&text->arena, module));
	return modules->count;
}

static void add_symbol(struct kernel_text *text, struct text_symbol symbol, const char *name)
{
	size_t size = strlen(name) + 1;

	if (text->count == text->capacity) {
		text->capacity = text->capacity * 2 + 16384;
		text->symbols = xreallocarray(text->symbols, text->capacity, sizeof(symbol));
	}
	if (text->names_size + size > text->names_capacity) {
		text->names_capacity = text->names_capacity * 2 + 262144;
		text->names = xreallocarray(text->names, text->names_capacity, 1);
	}
	symbol.name = text->names_size;
	memcpy(text->names + text->names_size, name, size);
	text->names_size += size;
	text->symbols[text->count++] = symbol;
}

/* "ffffffffc0401000 t name\t[module]" */
static bool add_line(struct kernel_text *text, char *line)
{
	char *type;
	struct text_symbol symbol = { .address = strtoull(line, &type, 16) };

	if (type[0] != ' ' || !type[1] || type[2] != ' ')
		return false;
	char *name = type + 3, *module = strstr(name, "\t[");

	name[strcspn(name, "\t\n")] = '\0';
	if (!module && (text_equals(name, "_etext") || text_equals(name, "_einittext"))) {
		text->is_outside_functions = true;
		symbol.region = REGION_END;
	} else if (!strchr("tTwW", type[1]) || is_padding_or_label(name) ||
		   (!module && follow_section_label(text, name, symbol.address))) {
		return false;
	} else if (module) {
		module += 2;
		module[strcspn(module, "]")] = '\0';
		symbol.module = module_number(text, module);
		if (text_equals(module, "bpf") || text_starts_with(module, "__builtin__"))
			symbol.region = REGION_NOT_FUNCTIONS;
	} else {
		symbol.region = current_region(text);
	}
	symbol.is_global = type[1] == 'T';
	add_symbol(text, symbol, name);
	return true;
}

bool kernel_text_read_next(struct kernel_text *text)
{
	char line[MAX_LINE];

	if (text->is_complete)
		return false;
	if (!text->file)
		text->file = fopen("/proc/kallsyms", "re");
	while (text->file && fgets_unlocked(line, sizeof(line), text->file))
		if (add_line(text, line))
			return true;
	if (!text->file || ferror(text->file))
		text->error = errno;
	if (text->file)
		fclose(text->file);
	text->file = NULL;
	text->is_complete = true;
	return false;
}

void kernel_text_read_all(struct kernel_text *text)
{
	while (kernel_text_read_next(text))
		;
}

void kernel_text_free(struct kernel_text *text)
{
	if (text->file)
		fclose(text->file);
	free(text->symbols);
	free(text->names);
	arena_free(&text->arena);
	*text = (struct kernel_text){ 0 };
}
