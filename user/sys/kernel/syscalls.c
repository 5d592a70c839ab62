#include "sys/kernel/syscalls.h"

#include <string.h>

#include "base/match.h"
#include "base/text.h"
#include "lang/c_types.h"
#include "lang/list.h"

const struct syscall *syscall_named(const char *name)
{
	for (size_t i = 0; i < syscall_count; i++)
		if (text_equals(syscall_table[i].name, name) || text_equals(syscall_table[i].kernel_name, name))
			return &syscall_table[i];
	return NULL;
}

const struct syscall *syscall_numbered(int number)
{
	for (size_t i = 0; i < syscall_count; i++)
		if (syscall_table[i].number == number)
			return &syscall_table[i];
	return NULL;
}

bool syscall_is_unknown(const char *kernel_name)
{
	/* The kernel makes native wrappers for 32-bit programs' calls too, and for its own trampolines' calls. */
	static const char *const not_native[] = {
		"*16",
		"*32",
		"ia32_*",
		"old*",
		"*statfs64",
		"?et_thread_area",
		"s?etmask",
		"fadvise64_64",
		"gethostname",
		"ipc",
		"llseek",
		"lookup_dcookie",
		"mmap_pgoff",
		"ni_syscall",
		"nice",
		"recv",
		"send",
		"signal",
		"sigpending",
		"sigprocmask",
		"sigsuspend",
		"socketcall",
		"stime",
		"sync_file_range2",
		"uprobe",
		"uretprobe",
		"uselib",
		"waitpid",
		/* x86-64 has the rest in its table; on arm64 they are for 32-bit programs alone. */
		"access",
		"chmod",
		"chown",
		"creat",
		"dup2",
		"epoll_create",
		"epoll_wait",
		"eventfd",
		"fork",
		"fstatat64",
		"getdents",
		"getpgrp",
		"inotify_init",
		"lchown",
		"link",
		"mkdir",
		"mknod",
		"newlstat",
		"newstat",
		"open",
		"pause",
		"pciconfig_*",
		"pipe",
		"poll",
		"readlink",
		"rename",
		"rmdir",
		"select",
		"signalfd",
		"*stat64",
		"symlink",
		"unlink",
		"ustat",
		"vfork",
	};

	for (size_t i = 0; i < COUNT_OF(not_native); i++)
		if (glob_matches(not_native[i], kernel_name))
			return false;
	return !syscall_named(kernel_name);
}

static const char *without_const(const char *name)
{
	return text_starts_with(name, "const ") ? name + strlen("const ") : name;
}

/* NULL for a struct, which only BTF knows. */
static struct type *type_named(const char *name, struct btf_file *btf, struct arena *arena)
{
	if (!text_ends_with(name, "*"))
		return c_type_named(without_const(name), arena);
	const char *target_name = copy_trimmed(arena, name, name + strlen(name) - 1);
	struct type *pointer = c_type_pointer(name, type_named(target_name, btf, arena), arena);

	if (!pointer->target && btf)
		btf_file_set_target(btf, pointer, without_const(target_name), arena);
	return pointer;
}

void syscall_signature(const struct syscall *call, struct btf_file *btf, struct arena *arena,
		       struct kernel_signature *signature)
{
	signature->result = c_type_named("long", arena);
	for (const char *start = call->parameters; *start;) {
		const char *end = strchrnul(start, ','), *name = end;

		while (name[-1] != ' ' && name[-1] != '*')
			name--;
		struct kernel_parameter parameter = {
			.name = copy_trimmed(arena, name, end),
			.type = type_named(copy_trimmed(arena, start, name), btf, arena),
			.slot = signature->parameters.count,
		};

		vec_push(arena, &signature->parameters, parameter);
		start = end + (*end == ',');
	}
}
