#include "binary/elf/mini_debug.h"

#include <lzma.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/log.h"

/* A few kilobytes of xz can stand for gigabytes. */
#define MAX_INFLATED_SIZE (256 << 20)
#define PIECE_SIZE (32 << 10)

static bool inflate_into(int fd, const Elf_Data *packed)
{
	lzma_stream stream = LZMA_STREAM_INIT;
	lzma_ret status = lzma_stream_decoder(&stream, MAX_INFLATED_SIZE, 0);
	uint8_t piece[PIECE_SIZE];

	stream.next_in = packed->d_buf;
	stream.avail_in = packed->d_size;
	while (status == LZMA_OK && stream.total_out <= MAX_INFLATED_SIZE) {
		stream.next_out = piece;
		stream.avail_out = sizeof(piece);
		status = lzma_code(&stream, LZMA_FINISH);
		ssize_t length = stream.next_out - piece;

		if (write(fd, piece, length) != length)
			status = LZMA_MEM_ERROR;
	}
	lzma_end(&stream);
	return status == LZMA_STREAM_END;
}

struct binary *binary_open_mini_debug(const struct binary *file)
{
	GElf_Shdr header;
	Elf_Data *packed = elf_rawdata(binary_section_named(file, ".gnu_debugdata", &header), NULL);
	struct binary *mini = NULL;

	if (!packed || !packed->d_buf)
		return NULL;
	int fd = memfd_create("gnu_debugdata", MFD_CLOEXEC);

	if (fd >= 0 && inflate_into(fd, packed))
		mini = binary_adopt_debug(fd, file->path, file->root);
	else if (fd >= 0)
		close(fd);
	if (mini && mini->arch == file->arch)
		return mini;
	binary_close(mini);
	log_warning("the symbols in the .gnu_debugdata of %s are not used: it is damaged, or unpacks to over %d MiB",
		    file->path, MAX_INFLATED_SIZE >> 20);
	return NULL;
}
