# How JSON of the release is compared with today's. Both are arrays of records. A field may be added, but none may go.

# Perfetto's format is one object, whose events and summary stand for its records.
def records: map(if has("traceEvents") then .traceEvents[], del(.traceEvents) else . end);

# "hist.buckets.[].low: number" for each field. The kind of record keeps its value, as readers select by it.
def fields:
	[paths as $path | getpath($path) as $value
	| ($path | map(if type == "number" then "[]" else . end) | join(".")) as $name
	| "\($name): \(if $name | IN("type", "ph", "schema", "layout") then $value else $value | type end)"]
	| unique;

# A line for each released record that has no counterpart, with what the closest one lacks.
def lacking($released; describe):
	(records | map(describe)) as $today
	| $released | records[] | (.type // .ph // "file") as $kind | describe as $wanted
	| [$wanted, $wanted - $today[]] | min_by(length) | select(length > 0)
	| "\($kind) lacks \(join(", "))";

def lost_fields($released): lacking($released; fields);

# jq 1.7 rounds a long number twice, to 17 digits and then to a double. Each of these two parts is exact.
def nearest_double: tostring | (.[:-9] | tonumber) * 1e9 + (.[-9:] | tonumber);

# The time since a running trace began is the one value that differs between two readings.
# jq 1.6 rounded the samples' times of day, so those are compared as doubles.
def leaves: del(.elapsed_ns) | if .start_unix_ns then .start_unix_ns |= nearest_double else . end
	| [tostream | select(length == 2) | "\(.[0] | map(tostring) | join(".")) = \(.[1] | tojson)"];

def lost_values($released): lacking($released; leaves);
