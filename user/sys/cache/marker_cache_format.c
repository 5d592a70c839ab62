#include "sys/cache/marker_cache_format.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "base/text.h"

#define MAGIC "probekit-markers"
#define MAX_FIELDS 4

static void unescape(char *field)
{
	char *end = field;

	for (; *field; field++) {
		if (field[0] == '%' && isxdigit((unsigned char)field[1]) && isxdigit((unsigned char)field[2])) {
			*end++ = (char)strtoul((char[]){ field[1], field[2], '\0' }, NULL, 16);
			field += 2;
		} else {
			*end++ = *field;
		}
	}
	*end = '\0';
}

/* Missing fields are "". */
static void split_line(char *line, const char *fields[MAX_FIELDS])
{
	for (size_t i = 0; i < MAX_FIELDS; i++) {
		char *field = strsep(&line, " ");

		if (field)
			unescape(field);
		fields[i] = field ? field : "";
	}
}

enum cache_condition marker_cache_parse(const char *bytes, size_t size, struct arena *arena, cached_file_list *files,
					unsigned long *version)
{
	struct cached_file *file = NULL;
	bool is_sealed = false;

	*version = 0;
	for (size_t at = 0; at < size;) {
		const char *newline = memchr(bytes + at, '\n', size - at), *fields[MAX_FIELDS];
		size_t length = newline ? (size_t)(newline - bytes) - at : size - at;

		split_line(arena_strndup(arena, bytes + at, length), fields);
		if (!at && text_equals(fields[0], MAGIC) && isdigit((unsigned char)fields[1][0]))
			*version = strtoul(fields[1], NULL, 10);
		else if (text_equals(fields[0], "file") && fields[1][0] == '/')
			file = vec_push(arena, files, (struct cached_file){ fields[1], fields[2], .stamp = fields[3] });
		else if (text_equals(fields[0], "marker") && file)
			vec_push(arena, &file->markers, (struct marker_name){ fields[1], fields[2] });
		else if (text_equals(fields[0], "end") && at + length + 1 == size)
			is_sealed = strtoul(fields[1], NULL, 16) == crc32_z(0, (const Bytef *)bytes, at);
		if (*version > MARKER_CACHE_VERSION)
			return CACHE_TOO_NEW;
		at += length + 1;
	}
	return is_sealed && *version == MARKER_CACHE_VERSION ? CACHE_INTACT : CACHE_DAMAGED;
}

static void write_line(FILE *out, const char *keyword, const char *const *fields, size_t count)
{
	fputs(keyword, out);
	for (size_t i = 0; i < count; i++) {
		fputc(' ', out);
		for (const unsigned char *byte = (const unsigned char *)fields[i]; *byte; byte++) {
			if (*byte <= ' ' || *byte > '~' || *byte == '%')
				fprintf(out, "%%%02x", *byte);
			else
				fputc(*byte, out);
		}
	}
	fputc('\n', out);
}

char *marker_cache_format(const cached_file_list *files, size_t *size)
{
	char *text = NULL;
	FILE *out = open_memstream(&text, size);

	if (!out)
		return NULL;
	fprintf(out, MAGIC " %d\n", MARKER_CACHE_VERSION);
	vec_each(file, files) {
		write_line(out, "file", (const char *[]){ file->path, file->build_id, file->stamp }, 3);
		vec_each(marker, &file->markers)
			write_line(out, "marker", (const char *[]){ marker->provider, marker->name }, 2);
	}
	fflush(out);
	fprintf(out, "end %08lx\n", crc32_z(0, (const Bytef *)text, *size));
	if (fclose(out) == 0)
		return text;
	free(text);
	return NULL;
}
