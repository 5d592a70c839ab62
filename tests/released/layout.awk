# Turns a public header into a program that prints each constant's value, and each member's offset and size.
BEGIN { print "#include <probekit/pinned.h>\n#include <stddef.h>\n#include <stdio.h>\nint main(void) {" }
END { print "}" }

function show(expression) {
	printf "printf(\"%%s = %%llu\\n\", \"%s\", (unsigned long long)(%s));\n", expression, expression
}

{ sub(/\/\*.*/, "") }
/^#define PROBEKIT_[A-Z_]+ ./ { show($2) }
/^\tPROBEKIT_/ { sub(/,/, ""); show($1) }
/^struct .* \{/ { type = "struct " $2; show("sizeof(" type ")"); next }
/^\}/ { type = "" }
type && /;/ && !/reserved/ {
	for (i = split($0, members, ","); i > 0; i--) {
		is_flexible = members[i] ~ /\[\]/
		sub(/[[;].*/, "", members[i])
		sub(/.*[ \t]/, "", members[i])
		show("offsetof(" type ", " members[i] ")")
		if (!is_flexible)
			show("sizeof(((" type " *)0)->" members[i] ")")
	}
}
