#include "probe/sample.h"

#include "sys/kernel/syscall_table.h"
#include "wall.h"

#define NAMING_HINT "A sample has pid, tid, cpu, uid, comm, sched, syscall, state and stack"

/* There is one point of each kind. */
static struct place place_of(const struct point *point)
{
	return (struct place){ .file = point->kind };
}

static struct type *declare_enum(struct arena *arena, const char *name, uint8_t word, argument_list *values)
{
	struct type type = { .kind = TYPE_ENUM, .name = name, .size = sizeof(int32_t), .is_signed = true };
	struct argument value = { name, arena_copy(arena, &type, sizeof(type)),
				  .location = location_in_register(word, "the scheduler") };

	return vec_push(arena, values, value)->type;
}

static void add_enumerator(struct arena *arena, struct type *type, int value, const char *name)
{
	vec_push(arena, &type->enumerators, (struct label){ (uint64_t)(int64_t)value, name });
}

/* They are declared as locals, which have names but no numbers. */
static void declare_thread_values(struct finder *finder, const struct point *point __attribute__((unused)),
				  argument_list *values)
{
	static const char *const scheds[] = {
		[PK_RUNNING] = "running", [PK_RUNNABLE] = "runnable", [PK_SLEEPING] = "sleeping", [PK_IO] = "io"
	};
	struct arena *arena = finder->arena;
	struct type *sched = declare_enum(arena, "sched", PK_SCHED_REGISTER, values);
	struct type *syscall = declare_enum(arena, "syscall", PK_SYSCALL_REGISTER, values);

	for (size_t i = 0; i < COUNT_OF(scheds); i++)
		add_enumerator(arena, sched, (int)i, scheds[i]);
	add_enumerator(arena, syscall, PK_NO_SYSCALL, "none");
	add_enumerator(arena, syscall, PK_32_BIT_SYSCALL, "32-bit");
	for (size_t i = 0; i < syscall_count; i++)
		add_enumerator(arena, syscall, syscall_table[i].number, syscall_table[i].name);
}

static void describe_wait(const struct point *point __attribute__((unused)), struct pk_site *site)
{
	site->flags |= PK_SITE_OFF_CPU;
}

const struct probe_kind sample_kind = { .naming_hint = NAMING_HINT,
					.declare_locals = declare_thread_values,
					.place_of = place_of };
const struct probe_kind off_cpu_kind = { .naming_hint = NAMING_HINT,
					 .declare_locals = declare_thread_values,
					 .place_of = place_of,
					 .describe_site = describe_wait };
