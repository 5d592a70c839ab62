#include "arch/go_slot.h"
#include "binary/go/runtime.h"
#include "fuzz.h"

/* The input is the contents of .go.buildinfo, and then also the code that loads the running goroutine. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char version[GO_VERSION_SIZE];
	struct pk_go_runtime runtime;

	if (go_version_parse(data, size, version))
		go_layout_of(version, &runtime);
	if (size >= GO_SLOT_CODE_SIZE) {
		arch_go_slot_reader(&arch_x86_64)->read(data, size);
		arch_go_slot_reader(&arch_arm64)->read(data, size);
	}
	return 0;
}
