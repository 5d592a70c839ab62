#include "binary/code/arguments.h"

#include "arch/abi.h"
#include "binary/go/abi.h"

#define UNKNOWN_GO_ABI "the file does not say whether this Go function uses registers or the stack"

struct argument abi_argument(struct binary *file, uint64_t entry, unsigned index)
{
	struct argument argument = { .type = type_register(binary_word_size(file)) };
	struct abi_call call = { .arch = file->arch };
	enum go_abi go_abi = go_abi_at(file, entry);

	if (go_abi == GO_ABI_UNKNOWN)
		argument.location = location_unavailable(UNKNOWN_GO_ABI);
	else if (go_abi != GO_ABI_NONE)
		argument.location = abi_go_argument(file->arch, go_abi == GO_ABI_REGISTERS, index);
	else
		for (unsigned i = 0; i <= index; i++)
			argument.location = abi_place_word(&call);
	return argument;
}

struct argument abi_result(struct binary *file, uint64_t entry)
{
	struct argument result = { .type = type_register(binary_word_size(file)),
				   .location = abi_word_result(file->arch) };
	enum go_abi go_abi = go_abi_at(file, entry);

	if (go_abi == GO_ABI_STACK)
		result.location = location_unavailable("it is returned on the stack");
	else if (go_abi == GO_ABI_UNKNOWN)
		result.location = location_unavailable(UNKNOWN_GO_ABI);
	return result;
}
