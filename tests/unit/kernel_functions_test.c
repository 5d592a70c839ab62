/* These run against the running kernel, and hold from Linux 6.1 on. */
#include "sys/kernel/kernel_functions.h"

#include <bpf/btf.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/text.h"
#include "lang_support.h"
#include "sys/kernel/kernel_match.h"
#include "sys/kernel/kernel_symbols.h"
#include "sys/kernel/syscalls.h"

/* Reading the kernel's symbols is slow under emulation, so all the tests share one catalogue. */
static struct kernel_catalogue *catalogue;
static struct arena arena;

static int open_catalogue(void **state)
{
	(void)state;
	catalogue = kernel_catalogue_new(NULL);
	return 0;
}

static int close_catalogue(void **state)
{
	(void)state;
	kernel_catalogue_free(catalogue);
	arena_free(&arena);
	return 0;
}

static kernel_function_list find(const char *pattern)
{
	kernel_function_list functions = { 0 };

	assert_succeeded(kernel_functions_find(catalogue, NULL, pattern, &arena, &functions));
	return functions;
}

static const struct kernel_function *find_one(const char *name)
{
	kernel_function_list functions = find(name);

	assert_int_equal(functions.count, 1);
	return functions.items;
}

static struct kernel_parameter parameter_of(const char *name, size_t index)
{
	struct kernel_signature signature;

	assert_true(kernel_function_signature(catalogue, find_one(name), &arena, &signature));
	assert_true(index < signature.parameters.count);
	return signature.parameters.items[index];
}

static struct member member_of(struct type *record, const char *name)
{
	member_list members = { 0 };

	type_list_members(record, &arena, &members);
	vec_each(member, &members)
		if (text_equals(member->name, name))
			return *member;
	fail_msg("%s has no %s", record->name, name);
	abort();
}

static void a_system_call_has_each_of_its_names(void **state)
{
	static const char *const names[] = { "sys_fstat", "sys_newfstat", (SYSCALL_WRAPPER_PREFIX "newfstat") };

	(void)state;
	for (size_t i = 0; i < COUNT_OF(names); i++) {
		const struct kernel_function *function = find_one(names[i]);

		assert_string_equal(function->name, names[i]);
		assert_string_equal(function->symbol, SYSCALL_WRAPPER_PREFIX "newfstat");
		assert_int_equal(function->syscall_number, SYS_fstat);
		assert_true(function->is_syscall_wrapper && function->btf_id);
	}
}

/* Kernels built with clang have neither name. */
static void fentry_reaches_a_wrapper_through_its_alias(void **state)
{
	struct btf *btf = btf__load_vmlinux_btf();
	int wrapper = btf__find_by_name_kind(btf, SYSCALL_WRAPPER_PREFIX "getpid", BTF_KIND_FUNC);
	int alias = btf__find_by_name_kind(btf, "__do_sys_getpid", BTF_KIND_FUNC);

	(void)state;
	btf__free(btf);
	assert_int_equal(find_one("sys_getpid")->btf_id, wrapper > 0 ? wrapper : MAX(alias, 0));
}

static void globs_give_each_system_call_once(void **state)
{
	kernel_function_list calls = find("sys_*"), closers = find("*sys_close");
	bool seen[1024] = { false };
	int closes = 0;

	(void)state;
	assert_in_range(calls.count, 290, syscall_count);
	vec_each(call, &calls) {
		struct kernel_signature signature;

		assert_in_range(call->syscall_number, 0, COUNT_OF(seen) - 1);
		assert_false(seen[call->syscall_number]);
		seen[call->syscall_number] = true;
		assert_true(kernel_function_signature(catalogue, call, &arena, &signature));
		vec_each(parameter, &signature.parameters)
			assert_true(parameter->type && parameter->type->size && parameter->slot < 6);
	}
	vec_each(function, &closers) {
		assert_false(text_starts_with(function->name, "__") && !strstr(function->name, "bpf"));
		closes += function->syscall_number == SYS_close;
	}
	assert_int_equal(closes, 1);
}

/* What a glob prints on standard error for a symbol table. */
static const char *warnings_about(const char *pattern, FILE *symbols)
{
	static char printed[4096];
	struct kernel_text text = { .file = symbols };
	int saved = dup(STDERR_FILENO), capture = memfd_create("stderr", 0);

	dup2(capture, STDERR_FILENO);
	int result = kernel_text_match(&text, NULL, pattern, &arena, &(kernel_function_list){ 0 });

	dup2(saved, STDERR_FILENO);
	memset(printed, 0, sizeof(printed));
	assert_true(pread(capture, printed, sizeof(printed) - 1, 0) >= 0);
	close(capture);
	close(saved);
	kernel_text_free(&text);
	assert_succeeded(result);
	return printed;
}

static void a_glob_tells_of_calls_newer_than_the_table(void **state)
{
	static const char *const cases[][2] = { { "sys_*", "novel" }, { "*o*", "other" } };

	(void)state;
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		char *symbols =
			arena_printf(&arena, "10 T %1$sclose\n20 T %1$schown16\n30 W %1$sspu_run\n40 T %1$s%2$s\n",
				     SYSCALL_WRAPPER_PREFIX, cases[i][1]);
		const char *printed = warnings_about(cases[i][0], fmemopen(symbols, strlen(symbols), "r"));

		assert_non_null(strstr(printed, arena_printf(&arena, "warning: sys_%s is left out", cases[i][1])));
		assert_string_equal(strchr(printed, '\n'), "\n");
	}
}

static void system_calls_have_their_real_parameters(void **state)
{
	struct type *path = parameter_of("sys_openat", 1).type, *status = parameter_of("sys_fstat", 1).type;

	(void)state;
	assert_string_equal(kernel_function_prototype(catalogue, find_one("sys_close"), &arena),
			    "long sys_close(unsigned int fd)");
	assert_true(type_is_string(path));
	assert_false(type_is_string(parameter_of("sys_write", 1).type));
	assert_true(type_is_string(type_target(parameter_of("sys_execve", 1).type)));
	assert_int_equal(member_of(type_target(status), "st_size").bit_offset, 8 * offsetof(struct stat, st_size));
}

static void types_come_from_btf(void **state)
{
	struct type *file = type_target(parameter_of("vfs_read", 0).type);
	struct type *task = type_target(parameter_of("wake_up_process", 0).type);

	(void)state;
	assert_string_equal(kernel_function_prototype(catalogue, find_one("vfs_read"), &arena),
			    "ssize_t vfs_read(struct file *file, char *buf, size_t count, loff_t *pos)");
	assert_int_equal(parameter_of("vfs_read", 3).slot, 3);
	assert_true(member_of(file, "f_pos").type->is_signed);
	assert_true(type_is_string(member_of(task, "comm").type));
	assert_int_equal(member_of(task, "in_execve").bit_size, 1);
	assert_string_equal(label_name(&parameter_of("pid_task", 1).type->enumerators, 0), "PIDTYPE_PID");
}

/* sock_setsockopt(sock, level, optname, sockptr_t optval, optlen), where a sockptr_t is a pointer and a flag. */
static void a_struct_passed_by_value_takes_two_slots(void **state)
{
	(void)state;
	assert_int_equal(parameter_of("sock_setsockopt", 4).slot, 5);
}

static size_t count_in_kallsyms(const char *name)
{
	FILE *file = fopen("/proc/kallsyms", "re");
	char line[1024], symbol[512];
	size_t count = 0;

	assert_non_null(file);
	while (fgets(line, sizeof(line), file))
		count += strstr(line, name) && sscanf(line, "%*s %*[tT] %511s", symbol) == 1 &&
			 text_equals(symbol, name);
	fclose(file);
	return count;
}

static void copies_are_listed_but_closed_to_fentry(void **state)
{
	kernel_function_list copies = find("type_show");

	(void)state;
	assert_int_equal(copies.count, count_in_kallsyms("type_show"));
	vec_each(copy, &copies)
		assert_true(copy->copies == copies.count && !copy->btf_id && copy->no_fentry_reason);
	assert_non_null(strstr(find_one("_printk")->no_fentry_reason, "variable number"));
}

static void globs_give_only_entries(void **state)
{
	kernel_function_list functions = find("*_task*");

	(void)state;
	assert_true(functions.count > 100);
	vec_each(function, &functions) {
		assert_null(strchr(function->name, '.'));
		assert_false(strstr(function->symbol, ".cold") || text_starts_with(function->symbol, "__pfx_"));
		assert_true(!function->is_clone || !function->btf_id);
	}
	assert_non_null(find_one("__bpf_tramp_enter")->skip_reason);
	assert_null(find_one("vfs_read")->skip_reason);
}

static void a_wrong_name_gets_the_right_one(void **state)
{
	kernel_function_list none = { 0 };

	(void)state;
	assert_bad_input(kernel_functions_find(catalogue, NULL, "sys_clsoe", &arena, &none), "sys_close");
	assert_bad_input(kernel_functions_find(catalogue, NULL, "openat", &arena, &none), "is sys_openat");
	assert_bad_input(kernel_functions_find(catalogue, NULL, "start_kernel", &arena, &none), "no kernel function");
	assert_bad_input(kernel_functions_find(catalogue, "absent", "f", &arena, &none), "no kernel module absent");
}

static void a_given_btf_file_is_checked(void **state)
{
	struct kernel_catalogue *other = kernel_catalogue_new("Makefile");

	(void)state;
	assert_bad_input(kernel_functions_find(other, NULL, "sys_close", &arena, &(kernel_function_list){ 0 }),
			 "cannot read BTF from Makefile");
	kernel_catalogue_free(other);
}

static void addresses_are_named_unless_hidden(void **state)
{
	struct kernel_symbols *symbols = kernel_symbols_new();
	uint64_t address = find_one("vfs_read")->address;
	struct kernel_symbol symbol;

	(void)state;
	assert_int_equal(kernel_symbols_find(symbols, address + 20, &symbol), address != 0);
	if (address) {
		assert_string_equal(symbol.name, "vfs_read");
		assert_int_equal(symbol.address, address);
	}
	assert_false(kernel_symbols_find(symbols, 0x400000, &symbol));
	assert_false(kernel_symbols_find(symbols, UINT64_MAX, &symbol));
	kernel_symbols_free(symbols);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_system_call_has_each_of_its_names),
		cmocka_unit_test(fentry_reaches_a_wrapper_through_its_alias),
		cmocka_unit_test(globs_give_each_system_call_once),
		cmocka_unit_test(a_glob_tells_of_calls_newer_than_the_table),
		cmocka_unit_test(system_calls_have_their_real_parameters),
		cmocka_unit_test(types_come_from_btf),
		cmocka_unit_test(a_struct_passed_by_value_takes_two_slots),
		cmocka_unit_test(copies_are_listed_but_closed_to_fentry),
		cmocka_unit_test(globs_give_only_entries),
		cmocka_unit_test(a_wrong_name_gets_the_right_one),
		cmocka_unit_test(a_given_btf_file_is_checked),
		cmocka_unit_test(addresses_are_named_unless_hidden),
	};

	return cmocka_run_group_tests(tests, open_catalogue, close_catalogue);
}
