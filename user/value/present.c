#include "value/present.h"

#include "value/network.h"
#include "value/text.h"

int present(struct evaluation *evaluation, struct access *access, struct column *column)
{
	*column = (struct column){ .is_known = true, .style = PROBEKIT_TEXT };
	if (access->fetch.flags & PK_FETCH_TEXT)
		return 0;
	if (!access->is_hex && access_unwrap(access, evaluation->arena))
		return -1;
	bool is_plain = access->is_hex || (access->is_number && access_is_scalar(access));

	if (!is_plain && access->type->is_ip_address)
		return read_as_ip_address(evaluation, NULL, access);
	if (!is_plain && access_is_string(access))
		return read_as_text(evaluation, NULL, access);
	warn_if_big_endian(access);
	return access_as_number(access, (struct value_cast){ .is_hex = access->is_hex }, column);
}
