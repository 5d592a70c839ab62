#include "output/partial.h"

#include "base/log.h"

#define KNOWN_BITS                                                                                                     \
	(PROBEKIT_PARTIAL_INLINED | PROBEKIT_PARTIAL_SKIPPED | PROBEKIT_PARTIAL_OVERWRITTEN |                          \
	 PROBEKIT_PARTIAL_REPLACED | PROBEKIT_PARTIAL_SHARED | PROBEKIT_PARTIAL_OPTIMISED)

const struct partial_reason partial_reasons[PARTIAL_REASON_COUNT] = {
	{ PROBEKIT_PARTIAL_INLINED, "inlined", "calls that the compiler inlined are not counted" },
	{ PROBEKIT_PARTIAL_SKIPPED, "skipped", "some of the code that belongs in the row has no probe" },
	{ PROBEKIT_PARTIAL_OVERWRITTEN, "overwritten", "a probed file was overwritten during the trace" },
	{ PROBEKIT_PARTIAL_REPLACED, "replaced", "a probed file was replaced or deleted during the trace" },
	{ PROBEKIT_PARTIAL_SHARED, "shared", "another function has the same code, and its calls are counted too" },
	{ PROBEKIT_PARTIAL_OPTIMISED, "optimised", "the compiler may have moved, merged or repeated the code" },
	{ ~KNOWN_BITS, "unknown", "a later Probekit pinned it, and gave a reason that this one does not know" },
};

void put_partial_reasons(struct buffer *buffer, unsigned bits, const char *quote)
{
	const char *separator = "";

	each_partial_reason(reason, bits) {
		put_format(buffer, "%s%s%s%s", separator, quote, reason->name, quote);
		separator = ",";
	}
}

void warn_of_partial_rows(const struct schema *schema, unsigned bits)
{
	each_partial_reason(reason, bits) {
		const char *first = NULL;
		size_t count = 0;

		vec_each(probe, &schema->probes) {
			if (schema_partial_reasons(probe) & reason->bit) {
				first = first ?: probe->name;
				count++;
			}
		}
		if (count == 1)
			log_warning("%s is partial: %s", first, reason->meaning);
		else if (count)
			log_warning("%zu probes, such as %s, are partial: %s", count, first, reason->meaning);
	}
}
