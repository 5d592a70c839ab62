/* Sites, state, the schema, and where the probes go. Fetches and views are shown where they are used, not by number. */
#include "plan_dump.h"

#include <inttypes.h>
#include <sys/stat.h>

#define ROLES                                                                                                          \
	"event span-start span-end gate-start gate-stop within-enter within-leave mark phase-start phase-end "         \
	"image-loaded hold note-call restart-clock save-arguments"
#define SITE_FLAGS                                                                                                     \
	"kernel return syscall-wrapper forks go ends-own-call off-cpu shared-return never-returns always-nests "       \
	"closes-call span-by-frame restores-arguments"
#define STYLES "decimal hex nanoseconds errno labelled float double text stack"

static struct binary *file_of_site(const struct plan *plan, uint32_t site)
{
	vec_each(file, &plan->files)
		vec_each(uprobe, &(*file)->uprobes)
			if (uprobe->site == site)
				return (*file)->target->elf;
	return NULL;
}

static void dump_column(FILE *out, const struct column *column)
{
	if (!column->is_known)
		fputs(" unknown", out);
	dump_choice(out, STYLES, column->style);
	vec_each(label, &column->labels)
		fprintf(out, " %s=%" PRId64, label->name, (int64_t)label->value);
	fputc('\n', out);
}

static void dump_view(FILE *out, const struct view *view)
{
	if (view->is_return)
		fputs("  is shown as a return\n", out);
	if (view->may_overlap)
		fputs("  its spans may overlap\n", out);
	for (size_t i = 0; i < view->values.count; i++) {
		fprintf(out, "  shows %s from slot %u as", view->names.items[i], view->values.items[i].slot);
		dump_column(out, &view->values.items[i].column);
	}
}

static void dump_values(FILE *out, const struct plan *plan, const char *when, struct pk_fetches values,
			struct binary *file)
{
	for (uint32_t i = values.first; i < values.first + values.count; i++) {
		fprintf(out, "  %sslot %u =", when, plan->fetches.items[i].slot);
		dump_fetch(out, plan, &plan->fetches.items[i], file);
		fputc('\n', out);
	}
}

/* The fetch of a text's length comes just before the text's own. */
static void dump_lone_value(FILE *out, const struct plan *plan, const char *what, uint32_t fetch, struct binary *file)
{
	fprintf(out, "  %s =", what);
	dump_fetch(out, plan, &plan->fetches.items[fetch], file);
	fputc('\n', out);
}

static void dump_roles(FILE *out, const struct plan *plan, const struct pk_site *site, struct binary *file)
{
	bool is_traced = site->roles & (PK_ROLE_EVENT | PK_ROLE_SPAN_START);

	if (is_traced)
		fprintf(out, "  counts for probe %u\n", site->probe);
	if (site->roles & PK_ROLE_SPAN_START)
		fprintf(out, "  starts pair %u\n", site->started_pair);
	if (site->roles & (PK_ROLE_SPAN_END | PK_ROLE_RESTART_CLOCK))
		fprintf(out, "  %s pair %u\n", site->roles & PK_ROLE_SPAN_END ? "ends" : "times", site->ended_pair);
	if (site->roles & PK_ROLE_PHASE_START)
		fprintf(out, "  starts phase %u\n", site->started_phase);
	if (site->roles & PK_ROLE_PHASE_END)
		fprintf(out, "  ends phase %u\n", site->ended_phase);
	if (site->roles & PK_ROLE_IMAGE_LOADED)
		fprintf(out, "  finds image %u\n", site->image);
	if ((site->roles & PK_ROLE_NOTE_CALL) || (site->flags & PK_SITE_SHARED_RETURN))
		fprintf(out, "  its calls are noted at site %u\n", site->call);
	if (plan->settings.has_match && (site->roles & PK_ROLE_SPAN_START))
		dump_lone_value(out, plan, "key at the start", site->start_match, file);
	if (plan->settings.has_match && (site->roles & PK_ROLE_SPAN_END))
		dump_lone_value(out, plan, "key at the end", site->end_match, file);
	if (site->roles & PK_ROLE_MARK) {
		fprintf(out, "  sets mark %u\n", site->mark);
		dump_lone_value(out, plan, "the mark", site->mark_value, file);
	}
	for (uint32_t i = 0; i < site->saved.count; i++)
		dump_lone_value(out, plan, "next saved word", site->saved.first + i, file);
	dump_values(out, plan, "", site->values, file);
	dump_values(out, plan, "at the end, ", site->end_values, file);
	if (is_traced && plan->settings.streams)
		dump_view(out, &plan->schema.views.items[site->view]);
}

static void dump_site(FILE *out, const struct plan *plan, uint32_t number)
{
	const struct pk_site *site = &plan->sites.items[number];
	struct binary *file = file_of_site(plan, number);

	fprintf(out, "site %u:", number);
	dump_bits(out, ROLES, site->roles);
	if (site->flags)
		fputc(';', out);
	dump_bits(out, SITE_FLAGS, site->flags);
	fputc('\n', out);
	if (file && site->address) {
		fputs("  address:", out);
		dump_code_place(out, file, site->address);
		fputc('\n', out);
	}
	if (site->sp_shift)
		fprintf(out, "  the entry's sp is sp%+d\n", site->sp_shift);
	if (site->return_at != PK_FRAME_RULE_NONE)
		fprintf(out, "  the return address is at sp%+d\n", site->return_at);
	if (site->saved_fp_at != PK_FRAME_RULE_NONE)
		fprintf(out, "  the caller's frame pointer is at sp%+d\n", site->saved_fp_at);
	dump_roles(out, plan, site, file);
}

static void dump_state(FILE *out, const struct plan *plan)
{
	vec_each(part, &plan->parts) {
		fprintf(out, "state part %td:", part - plan->parts.items);
		if (part->joiner || *part->field)
			fprintf(out, " after \"%.1s%s\",", &part->joiner, part->field);
		dump_choice(out, "watch mark phase", part->kind);
		if (part->kind == PK_PART_WATCH)
			dump_fetch(out, plan, &plan->fetches.items[part->fetch], NULL);
		if (part->kind == PK_PART_MARK)
			fprintf(out, " %u", part->mark);
		if (part->is_hex)
			fputs(", in hex", out);
		if (part->later_fields)
			fprintf(out, ", with %u later fields", part->later_fields);
		fputc('\n', out);
		vec_each(label, &plan->labels)
			if (label->key.set == part->label_set)
				fprintf(out, "  label %lld: %s\n", (long long)label->key.value, label->name);
	}
}

static void dump_measure(FILE *out, const char *what, const struct schema_measure *measure)
{
	if (!measure->name)
		return;
	fprintf(out, "  %s of %s, as", what, measure->name);
	dump_choice(out, STYLES, measure->style);
	fputc('\n', out);
}

static void dump_schema(FILE *out, const struct schema *schema)
{
	const struct schema_profile *profile = &schema->profile;

	fprintf(out, "schema, with keys of %u bytes\n", schema->key_size);
	for (uint32_t i = 0; i < schema->key_count; i++)
		fprintf(out, "  key %s: %u bytes at %u\n", schema->keys[i].name, schema->keys[i].size,
			schema->keys[i].offset);
	dump_measure(out, "sum", &schema->sum);
	dump_measure(out, "histogram", &schema->hist);
	if (profile->event)
		fprintf(out, "  profile of %s, %" PRIu64 " ns a sample%s%s%s%s\n", profile->event, profile->sample_ns,
			profile->is_clock ? ", a clock" : "", profile->has_off_cpu ? ", with time off the CPU" : "",
			profile->has_stack ? ", with stacks" : "", profile->is_by_stack ? ", shown by stack" : "");
	vec_each(probe, &schema->probes) {
		fprintf(out, "  probe %td: %s%s%s", probe - schema->probes.items, probe->name,
			probe->is_skipped ? ", skipped" : "", probe->partial ? ", partial:" : "");
		dump_bits(out, "inlined skipped overwritten replaced shared", probe->partial);
		if (probe->needed_option)
			fprintf(out, ", needs %s", probe->needed_option);
		fputc('\n', out);
		for (uint32_t i = 0; i < schema->key_count; i++) {
			fprintf(out, "    %s as", schema->keys[i].name);
			dump_column(out, &probe->keys[i]);
		}
	}
}

static void dump_semaphore(FILE *out, struct binary *file, uint64_t offset)
{
	vec_each(marker, binary_markers(file)) {
		if (marker->semaphore_offset == offset) {
			fprintf(out, " the semaphore of %s:%s", marker->provider, marker->name);
			return;
		}
	}
	fputs(" no marker's semaphore", out);
}

static void dump_uprobe(FILE *out, struct binary *file, const struct uprobe *uprobe, bool is_carrier)
{
	uint64_t address = 0;

	fprintf(out, "  %s for site %u:",
		is_carrier	    ? "carrier"
		: uprobe->is_return ? "uretprobe"
				    : "uprobe",
		uprobe->site);
	if (is_carrier)
		dump_semaphore(out, file, uprobe->offset);
	else if (binary_address_of(file, uprobe->offset, &address))
		dump_code_place(out, file, address);
	if (uprobe->semaphore_offset) {
		fputs(", raising", out);
		dump_semaphore(out, file, uprobe->semaphore_offset);
	}
	fputc('\n', out);
}

/* Its numbers are the linker's, so this says only whether they fit the file. */
static void dump_image(FILE *out, const struct plan *plan, const struct plan_file *file)
{
	const struct pk_image *image = &plan->images.items[file->image];
	const GElf_Phdr *code = binary_segment_at(file->target->elf, image->code_start);
	struct stat status;
	bool fits = fstat(file->target->elf->fd, &status) == 0 && image->file_size == (uint64_t)status.st_size &&
		    code && (code->p_flags & PF_X) && image->code_start == code->p_vaddr &&
		    image->code_size == code->p_filesz && image->data_reach > image->code_size;

	fprintf(out, "  is image %u, %s its code and size\n", file->image, fits ? "known by" : "WRONG about");
}

static void dump_file(FILE *out, const struct plan *plan, const struct plan_file *file)
{
	fprintf(out, "file %s%s%s\n", dump_file_name(file->target->elf), file->target->is_library ? ", a library" : "",
		file->target->is_in_scope ? ", in scope" : "");
	if (file->image != NO_IMAGE)
		dump_image(out, plan, file);
	vec_each(uprobe, &file->uprobes)
		dump_uprobe(out, file->target->elf, uprobe, false);
	vec_each(carrier, &file->semaphore_uprobes)
		dump_uprobe(out, file->target->elf, carrier, true);
	if (file->semaphore_uprobes.count)
		fprintf(out, "  is relocated at site %u\n", file->relocated_site);
	if (file->before_exec_site != NO_SITE)
		fprintf(out, "  holds at site %u before an exec, and at site %u before it is unloaded\n",
			file->before_exec_site, file->before_unload_site);
}

void plan_dump(FILE *out, const struct plan *plan)
{
	dump_settings(out, plan);
	if (plan->pair_count)
		fprintf(out, "pairs: %u\n", plan->pair_count);
	if (plan->watches_for_files)
		fputs("watches for files\n", out);
	for (uint32_t site = 0; site < plan->sites.count; site++)
		dump_site(out, plan, site);
	dump_filter(out, plan);
	dump_state(out, plan);
	dump_schema(out, &plan->schema);
	vec_each(file, &plan->files)
		dump_file(out, plan, *file);
	vec_each(target, &plan->kernel_targets) {
		fprintf(out, "kernel function %s, for sites", target->function->name);
		vec_each(site, &target->sites)
			fprintf(out, " %u", *site);
		fputc('\n', out);
	}
}
