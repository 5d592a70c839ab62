#include "sys/proc/vdso.h"

#include <link.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

#include "sys/proc/process.h"

#define MAX_VDSO_SIZE ((size_t)1 << 20)

bool vdso_is_32_bit(const struct mapping *mapping)
{
	return !mapping->id.inode && mapping->start <= UINT32_MAX;
}

static int file_holding(const void *bytes, size_t size)
{
	int fd = memfd_create("vdso", MFD_CLOEXEC);

	if (fd < 0 || write(fd, bytes, size) == (ssize_t)size)
		return fd;
	close(fd);
	return -1;
}

/* All 64-bit processes have the same vDSO, so copy our own, which takes no ptrace permission. */
int vdso_copy(pid_t pid, const struct mapping *mapping)
{
	const ElfW(Ehdr) *own = (const ElfW(Ehdr) *)getauxval(AT_SYSINFO_EHDR);

	if (own && (!mapping || !vdso_is_32_bit(mapping)))
		return file_holding(own, own->e_shoff + (size_t)own->e_shnum * own->e_shentsize);
	if (!mapping || mapping->end - mapping->start > MAX_VDSO_SIZE)
		return -1;
	size_t size = mapping->end - mapping->start;
	void *copy = xcalloc(1, size);
	int fd = process_read(pid, mapping->start, copy, size) ? file_holding(copy, size) : -1;

	free(copy);
	return fd;
}
