/* What an executable or library says of the CPython interpreter in it. It may be stripped. */
#pragma once

#include "binary/elf/binary.h"
#include "binary/source_line.h"
#include "python_stack.h"

#define PYTHON_VERSIONS "3.11 to 3.14"
#define PYTHON_EVALUATOR "_PyEval_EvalFrameDefault"

struct python_interpreter {
	bool is_supported;
	char description[48]; /* "Python 3.12", "a free-threaded Python 3.13" */
	uint64_t runtime, evaluator;
	struct pk_python_layout layout;
};

/* False if the file holds no interpreter. It is quick to tell that. */
bool python_interpreter_read(struct binary *file, struct python_interpreter *interpreter);
/* The same, as BPF needs it. False unless the file holds an interpreter that is supported. */
bool python_file_describe(struct binary *file, struct pk_python_file *description);
bool python_files_equal(const struct pk_python_file *left, const struct pk_python_file *right);
/* The start of the part of PYTHON_EVALUATOR that the compiler moved away as seldom run, or 0. */
uint64_t python_evaluator_cold_part(struct binary *file, const struct python_interpreter *interpreter);
/* Reads a code object that is in the file's own data. `instruction` is an index. The strings are in the arena. */
bool python_frozen_line(struct binary *file, const struct python_interpreter *interpreter, uint64_t code,
			uint32_t instruction, struct arena *arena, struct source_line *line);
/* A Python string's characters as UTF-8. One that stands for a byte of a file's name becomes that byte again. */
const char *python_text(const struct pk_python_text *text, const uint8_t *bytes, struct arena *arena);
