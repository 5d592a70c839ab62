/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * A classifier is a BPF function that names an application's state at each sample or hit. Compile it once,
 *
 *	clang -O2 -g -target bpf -c pool.bpf.c
 *
 * and give the object to stateprof, sdttrace or functrace with --classifier.
 *
 *	PROBEKIT_VARIABLE(pool);
 *
 *	PROBEKIT_CLASSIFIER(sample)
 *	{
 *		int counts[2];
 *
 *		if (probekit_read(counts, sizeof(counts), probekit_address(sample, pool)))
 *			return PROBEKIT_UNKNOWN;
 *		return probekit_state(sample, counts[0] == counts[1] ? "exhausted" : "free");
 *	}
 *
 * This header includes nothing. For maps and other helpers, add <linux/bpf.h> or a vmlinux.h, and <bpf/bpf_helpers.h>.
 * docs/classifiers.md lists what a classifier may use.
 *
 * A compiled classifier is a stored format: later releases run an object that was built with this version.
 */
#ifndef PROBEKIT_CLASSIFIER_H
#define PROBEKIT_CLASSIFIER_H

#define PROBEKIT_CLASSIFIER_VERSION 1

#define PROBEKIT_MAX_VARIABLES 32
#define PROBEKIT_MAX_LOOP_ROUNDS 4096 /* a bpf_loop() that goes on beyond this makes the state unknown */
#define PROBEKIT_MAX_STATE_LENGTH 127 /* a longer text is cut, and ends in "..." */

/* A classifier returns one of these, or a number from 0 up, which --labels can name. */
#define PROBEKIT_UNKNOWN (-1)  /* something could not be read */
#define PROBEKIT_NONE (-2)     /* the thread has no state */
#define PROBEKIT_HAS_TEXT (-3) /* the state is the string in sample->state */

struct probekit_sample {
	unsigned int pid, tid;	    /* as the tracer sees them */
	unsigned long long time_ns; /* CLOCK_MONOTONIC */
	char state[PROBEKIT_MAX_STATE_LENGTH + 9];

	/* For the macros below. */
	unsigned long long stored_text;
	unsigned long long addresses[PROBEKIT_MAX_VARIABLES];
};

/* What the macros leave in the object: the function, one version record, and a record for each variable. */
#define PROBEKIT_CLASSIFIER_SECTION "probekit/classifier"
#define PROBEKIT_VERSION_SECTION ".probekit.version"
#define PROBEKIT_VARIABLES_SECTION ".probekit.variables"

struct probekit_version_record {
	unsigned int version;
	unsigned int sample_size, state_offset, addresses_offset;
};

#define PROBEKIT_VERSION_RECORD                                                                                        \
	{                                                                                                              \
		PROBEKIT_CLASSIFIER_VERSION, sizeof(struct probekit_sample),                                           \
			__builtin_offsetof(struct probekit_sample, state),                                             \
			__builtin_offsetof(struct probekit_sample, addresses)                                          \
	}

struct probekit_variable_record {
	unsigned int index; /* in sample->addresses */
	char name[252];
};

#ifdef __bpf__

#define PROBEKIT_IN_SECTION(name) __attribute__((section(name), used))
#define PROBEKIT_INLINE static inline __attribute__((always_inline, unused))

/* Starts the function's definition. An object has one. It may use 256 bytes of stack. */
#define PROBEKIT_CLASSIFIER(sample)                                                                                    \
	PROBEKIT_IN_SECTION(PROBEKIT_VERSION_SECTION)                                                                  \
	const struct probekit_version_record probekit_version = PROBEKIT_VERSION_RECORD;                               \
	int probekit_classifier(struct probekit_sample *);                                                             \
	PROBEKIT_IN_SECTION(PROBEKIT_CLASSIFIER_SECTION)                                                               \
	int probekit_classifier(struct probekit_sample *sample __attribute__((unused)))

/* Declares a global, static or thread-local variable of the target. */
#define PROBEKIT_VARIABLE(name) PROBEKIT_VARIABLE_NAMED(name, #name)

/* The same where its name is no C identifier, such as "app::Server::load" or "pool.c:count". */
#define PROBEKIT_VARIABLE_NAMED(alias, text)                                                                           \
	enum {                                                                                                         \
		probekit_index_##alias = __COUNTER__                                                                   \
	};                                                                                                             \
	_Static_assert(probekit_index_##alias < PROBEKIT_MAX_VARIABLES, "too many variables");                         \
	PROBEKIT_IN_SECTION(PROBEKIT_VARIABLES_SECTION)                                                                \
	const struct probekit_variable_record probekit_variable_##alias = { probekit_index_##alias, text }

/* Where the variable is in this process and thread; or NULL, which cannot be read, if it is not there. */
#define probekit_address(sample, name) ((void *)(sample)->addresses[probekit_index_##name])

/* The kernel's numbers for bpf_probe_read_user(), bpf_probe_read_user_str() and bpf_probe_read_kernel_str(). */
#define PROBEKIT_HELPER(number) ((long (*)(void *, unsigned int, const void *))(number))
#define PROBEKIT_READ_USER PROBEKIT_HELPER(112)
#define PROBEKIT_READ_USER_STRING PROBEKIT_HELPER(114)
#define PROBEKIT_READ_KERNEL_STRING PROBEKIT_HELPER(115)

/* Copies from the target. `address` is a pointer or an integer. Gives 0, or a negative errno. */
#define probekit_read(to, size, address) PROBEKIT_READ_USER(to, size, (const void *)(unsigned long)(address))

/* Copies a string from the target, cut to fit. Gives its size with the terminator, or a negative errno. */
#define probekit_read_string(to, size, address)                                                                        \
	PROBEKIT_READ_USER_STRING(to, size, (const void *)(unsigned long)(address))

/* Return this for a state that is a string of the classifier's: a literal, or one on its stack or in a map. */
PROBEKIT_INLINE int probekit_state(struct probekit_sample *sample, const char *text)
{
	sample->stored_text = 0;
	/* BPF does not relocate a table of pointers to strings. The tracer fills one with numbers that it can name. */
	if (PROBEKIT_READ_KERNEL_STRING(sample->state, sizeof(sample->state), text) < 0) {
		sample->stored_text = (unsigned long)text;
		return text ? PROBEKIT_HAS_TEXT : PROBEKIT_UNKNOWN;
	}
	return PROBEKIT_HAS_TEXT;
}

/* The same for text in the target, which has that many bytes, or ends at a NUL before that. */
PROBEKIT_INLINE int probekit_state_from(struct probekit_sample *sample, const void *address, unsigned long length)
{
	if (length > PROBEKIT_MAX_STATE_LENGTH + 1)
		length = PROBEKIT_MAX_STATE_LENGTH + 1;
	/* The compiler may test one copy of a number and use another, which the verifier cannot follow. */
	__asm__ volatile("" : "+r"(length));
	if (length > PROBEKIT_MAX_STATE_LENGTH + 1)
		return PROBEKIT_UNKNOWN;
	/* Either way of reading can run into the end of a mapping where the other does not. */
	if (length && probekit_read(sample->state, length, address) &&
	    probekit_read_string(sample->state, length + 1, address) < 0)
		return PROBEKIT_UNKNOWN;
	sample->state[length] = '\0';
	sample->stored_text = 0;
	return PROBEKIT_HAS_TEXT;
}

#endif /* __bpf__ */
#endif
