/* Rows for sys/kernel/syscall_table.c: the system calls that only arm64 has, or that differ there. */
// clang-format off
CALL(clone, "unsigned long clone_flags, unsigned long newsp, int *parent_tidptr, unsigned long tls, "
	"int *child_tidptr"),
RENAMED(fadvise64, fadvise64_64, "int fd, loff_t offset, loff_t len, int advice"),
RENAMED(personality, arm64_personality, "unsigned int personality"),
