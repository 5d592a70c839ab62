#include "store/recording/views.h"

#include "output/buffer.h"

/* An interval is put down to the second that its middle is in. */
#define TIME_COLUMNS                                                                                                   \
	"datetime((i.start_ns + i.end_ns) / 2000000000, 'unixepoch', 'localtime') AS time,\n"                          \
	"  (i.start_ns + i.end_ns) / 2000000000 AS unix_time"

static const char fixed_views[] =
	"CREATE VIEW coverage AS SELECT r.id AS run,\n"
	"  datetime(min(i.start_ns) / 1000000000, 'unixepoch', 'localtime') AS start,\n"
	"  datetime(max(i.end_ns) / 1000000000, 'unixepoch', 'localtime') AS end,\n"
	"  sum(i.end_ns - i.start_ns) / 1e9 AS seconds, r.host, r.scope\n"
	"  FROM runs r JOIN intervals i ON i.run = r.id GROUP BY r.id;\n"
	"CREATE VIEW losses AS SELECT " TIME_COLUMNS ", c.name, c.change\n"
	"  FROM counters c JOIN intervals i ON i.id = c.interval;\n"
	"CREATE VIEW stack_nodes AS SELECT s.id, s.caller, CASE WHEN s.frame IS NULL THEN '[truncated]'\n"
	"  ELSE coalesce(f.function, coalesce(f.file || '+', '') || printf('0x%x', f.offset)) END AS name\n"
	"  FROM stacks s LEFT JOIN frames f ON f.id = s.frame;\n";

static void put_identifier(struct buffer *sql, const char *name)
{
	put(sql, " AS \"");
	for (; *name; name++)
		put_bytes(sql, *name == '"' ? "\"\"" : name, *name == '"' ? 2 : 1);
	put(sql, "\",\n");
}

/* Each is a subquery, which SQLite runs only for a query that uses its column. */
static void put_key(struct buffer *sql, size_t position, const char *name, bool is_stack)
{
	put(sql, "  CASE WHEN s.is_other THEN '[other]' ELSE ");
	if (is_stack)
		put_format(sql,
			   "(WITH RECURSIVE walk(caller, path) AS (\n"
			   "    SELECT caller, name FROM stack_nodes WHERE id = s.key%zu UNION ALL\n"
			   "    SELECT n.caller, n.name || ';' || path FROM walk JOIN stack_nodes n ON n.id = "
			   "walk.caller)\n"
			   "    SELECT path FROM walk WHERE caller = 0) END",
			   position);
	else
		put_format(sql, "(SELECT coalesce(label, value) FROM cells WHERE id = s.key%zu) END", position);
	put_identifier(sql, name);
}

/* A bucket's bounds are those of probekit_bucket_low() and probekit_bucket_high(). */
static const char bucket_columns[] =
	"  sign * (CASE WHEN sign > 0 THEN least ELSE least + width - 1 END) AS low,\n"
	"  sign * (CASE WHEN sign > 0 THEN least + width - 1 ELSE least END) AS high, t.count\n"
	"  FROM (SELECT interval, series, count, sign, CASE WHEN n < 16 THEN 1 ELSE 1 << (n / 8 - 1) END AS width,\n"
	"      CASE WHEN n < 16 THEN n ELSE (8 + n % 8) * (1 << (n / 8 - 1)) END AS least\n"
	"    FROM (SELECT interval, series, b.value AS count, abs(CAST(b.key AS INTEGER)) AS n,\n"
	"      CASE WHEN b.key LIKE '-%' THEN -1 ELSE 1 END AS sign FROM totals, json_each(buckets) b)) t\n";

const char *views_definition(const char *const *keys, const bool *is_stack, size_t key_count, bool has_sum,
			     bool has_hist, struct arena *arena)
{
	static const char joins[] = "  JOIN intervals i ON i.id = t.interval JOIN series s ON s.id = t.series;\n";
	struct buffer columns = { 0 };

	/* Where names clash SQLite renames the later column, so the keys come first. */
	for (size_t i = 0; i < key_count; i++)
		put_key(&columns, i + 1, keys[i], is_stack[i]);
	put(&columns, "  (SELECT value FROM cells WHERE id = s.probe) AS probe,\n  " TIME_COLUMNS ",\n");
	put_char(&columns, '\0');
	const char *sql = arena_printf(arena,
				       "%sCREATE VIEW history AS SELECT\n%s  (i.end_ns - i.start_ns) / 1e9 AS seconds, "
				       "t.count%s%s\n  FROM totals t%s",
				       fixed_views, columns.data, has_sum ? ", t.sum" : "",
				       has_hist ? ", t.hist_min, t.hist_max, t.hist_sum" : "", joins);

	if (has_hist)
		sql = arena_printf(arena, "%sCREATE VIEW histograms AS SELECT\n%s%s%s", sql, columns.data,
				   bucket_columns, joins);
	buffer_free(&columns);
	return sql;
}
