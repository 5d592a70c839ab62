/*
 * A classifier that reads one of Polar Signals' custom labels (github.com/polarsignals/custom-labels, ABI version 1),
 * which C, C++ and Rust programs set for the Parca profiler. It is for 64-bit programs.
 *
 *	clang -O2 -g -target bpf -DKEY='"tenant"' -c custom_labels.bpf.c
 *	stateprof -p PID --classifier custom_labels.bpf.o
 */
#include <probekit/classifier.h>

#ifndef KEY
#define KEY "tenant"
#endif

#define KEY_LENGTH (sizeof(KEY) - 1)
#define MAX_LABELS 32

/* Without a terminator. */
struct string {
	unsigned long length;
	const char *bytes;
};

struct label {
	struct string key, value;
};

struct label_set {
	struct label *labels;
	unsigned long count, capacity;
};

PROBEKIT_VARIABLE(custom_labels_abi_version);
PROBEKIT_VARIABLE(custom_labels_current_set); /* __thread struct label_set * */

/* It has no early exit, as each branch in a loop gives the verifier more paths to follow. */
static int is_wanted(const char key[KEY_LENGTH])
{
	int difference = 0;

	for (unsigned long i = 0; i < KEY_LENGTH; i++)
		difference |= key[i] ^ KEY[i];
	return !difference;
}

PROBEKIT_CLASSIFIER(sample)
{
	struct label_set *pointer, set;
	unsigned version;

	if (probekit_read(&version, sizeof(version), probekit_address(sample, custom_labels_abi_version)) ||
	    version != 1 ||
	    probekit_read(&pointer, sizeof(pointer), probekit_address(sample, custom_labels_current_set)))
		return PROBEKIT_UNKNOWN;
	if (!pointer)
		return PROBEKIT_NONE;
	if (probekit_read(&set, sizeof(set), pointer))
		return PROBEKIT_UNKNOWN;
	/* While the set is being changed, a key may be NULL or there twice. The first that is there counts. */
	for (unsigned long i = 0; i < MAX_LABELS && i < set.count; i++) {
		struct label label;
		char key[KEY_LENGTH];

		if (probekit_read(&label, sizeof(label), set.labels + i))
			return PROBEKIT_UNKNOWN;
		if (!label.key.bytes || label.key.length != KEY_LENGTH)
			continue;
		if (probekit_read(key, sizeof(key), label.key.bytes))
			return PROBEKIT_UNKNOWN;
		if (is_wanted(key))
			return probekit_state_from(sample, label.value.bytes, label.value.length);
	}
	return set.count > MAX_LABELS ? PROBEKIT_UNKNOWN : PROBEKIT_NONE;
}
