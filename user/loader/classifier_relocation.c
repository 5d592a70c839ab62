/*
 * libbpf trusts the objects that it opens: damaged BTF can crash it, or send it round a loop. So it sees the classifier
 * only in a child. That leaves the code in shared memory, and sends the maps' descriptors over a socket. We trust none
 * of what comes back, and check the code again, as those very instructions go to the kernel.
 */
#include "loader/classifier_relocation.h"

#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "base/log.h"
#include "base/text.h"

#define MAX_MAPS_SIZE (256 << 20)
#define MAP_ENTRY_OVERHEAD 64
#define MAX_CPU_SECONDS 10
#define ALLOWED_MAP_FLAGS (BPF_F_NO_PREALLOC | BPF_F_NO_COMMON_LRU | BPF_F_RDONLY_PROG | BPF_F_MMAPABLE)

struct outcome {
	unsigned is_done, status; /* 0, or an exit_status with `error` */
	char error[1024];
	int maps[MAX_CLASSIFIER_MAPS]; /* the child's descriptors, in the order in which they are sent */
	size_t map_count, length, line_count;
	struct bpf_insn code[MAX_CLASSIFIER_INSTRUCTIONS];
	struct classifier_line lines[MAX_CLASSIFIER_INSTRUCTIONS];
};

union descriptors {
	struct cmsghdr header;
	char room[CMSG_SPACE(MAX_CLASSIFIER_MAPS * sizeof(int))];
};

/* libbpf's callbacks have no argument for these. Only the child sets them. */
static struct {
	struct outcome *outcome;
	struct bpf_object *object;
	int socket;
	char first_complaint[256];
} child;

static int note_complaint(enum libbpf_print_level level, const char *format, va_list arguments)
	__attribute__((format(printf, 2, 0)));

static int note_complaint(enum libbpf_print_level level, const char *format, va_list arguments)
{
	if (level == LIBBPF_WARN && !*child.first_complaint)
		vsnprintf(child.first_complaint, sizeof(child.first_complaint), format, arguments);
	return 0;
}

static int fail_in_libbpf(const char *path, int cause)
{
	const char *complaint = child.first_complaint;

	if (text_starts_with(complaint, "libbpf: "))
		complaint += strlen("libbpf: ");
	error_set(cause == EMFILE || cause == EPERM ? STATUS_REFUSED : STATUS_BAD_INPUT, "cannot load %s: %s", path,
		  strerror(cause));
	if (*complaint)
		error_hint("%.*s", first_line_length(complaint), complaint);
	return fail_hint(cause == EMFILE ? "raise the limit with ulimit -n"
					 : "check its maps, and compile it with: clang -O2 -g -target bpf");
}

static bool is_per_cpu(enum bpf_map_type type)
{
	return type == BPF_MAP_TYPE_PERCPU_ARRAY || type == BPF_MAP_TYPE_PERCPU_HASH ||
	       type == BPF_MAP_TYPE_LRU_PERCPU_HASH;
}

/* These only hold bytes, go with their last user, and suit every kind of program that we load. */
static bool is_plain_storage(enum bpf_map_type type)
{
	return type == BPF_MAP_TYPE_ARRAY || type == BPF_MAP_TYPE_HASH || type == BPF_MAP_TYPE_LRU_HASH ||
	       is_per_cpu(type);
}

static int check_maps(const char *path)
{
	struct bpf_map *map;
	double size = 0;
	size_t count = 0;

	bpf_object__for_each_map(map, child.object)
	{
		enum bpf_map_type type = bpf_map__type(map);
		double copies = is_per_cpu(type) ? libbpf_num_possible_cpus() : 1;
		double overhead = type == BPF_MAP_TYPE_ARRAY || type == BPF_MAP_TYPE_PERCPU_ARRAY
					  ? 0
					  : MAP_ENTRY_OVERHEAD + (double)bpf_map__key_size(map);

		if (!is_plain_storage(type) || (bpf_map__map_flags(map) & ~ALLOWED_MAP_FLAGS))
			return fail_input_hint(
				"it may have arrays, hashes and LRU hashes, also per CPU",
				"%s has the map %s, of type %s with flags %#x, which a classifier may not", path,
				bpf_map__name(map), libbpf_bpf_map_type_str(type) ?: "unknown",
				bpf_map__map_flags(map));
		if (bpf_map__pin_path(map))
			return fail_input_hint("a classifier's maps end with the trace: remove `pinning`",
					       "%s has the pinned map %s", path, bpf_map__name(map));
		size += bpf_map__max_entries(map) *
			(overhead + copies * roundup((uint64_t)bpf_map__value_size(map), 8));
		count++;
	}
	if (count > MAX_CLASSIFIER_MAPS || size > MAX_MAPS_SIZE)
		return fail_input_hint("use fewer or smaller ones",
				       "%s has more than %d maps and sections of data, or over %d MB in them", path,
				       MAX_CLASSIFIER_MAPS, MAX_MAPS_SIZE >> 20);
	return 0;
}

static int check_programs(const char *path)
{
	struct bpf_program *program = bpf_object__next_program(child.object, NULL);

	if (program && text_equals(bpf_program__section_name(program), PROBEKIT_CLASSIFIER_SECTION) &&
	    !bpf_object__next_program(child.object, program))
		return 0;
	return fail_input_hint("define one with PROBEKIT_CLASSIFIER(sample)",
			       "%s must have one classifier, and no other program", path);
}

static void keep_lines(const struct bpf_prog_load_opts *options)
{
	const struct btf *btf = bpf_object__btf(child.object);
	struct outcome *outcome = child.outcome;

	outcome->line_count = btf ? MIN(options->line_info_cnt, COUNT_OF(outcome->lines)) : 0;
	for (size_t i = 0; i < outcome->line_count; i++) {
		const struct bpf_line_info *info =
			(const void *)((const char *)options->line_info + i * options->line_info_rec_size);
		struct classifier_line *line = &outcome->lines[i];

		line->first_instruction = info->insn_off;
		line->number = BPF_LINE_INFO_LINE_NUM(info->line_col);
		snprintf(line->file, sizeof(line->file), "%s",
			 path_basename(btf__name_by_offset(btf, info->file_name_off) ?: ""));
		snprintf(line->text, sizeof(line->text), "%s", btf__name_by_offset(btf, info->line_off) ?: "");
	}
}

/* Until the load is over, libbpf 1.4 and 1.5 do not give a map's descriptor. But the code has those that it uses. */
static void list_maps(struct outcome *outcome)
{
	for (size_t at = 0; at < MIN(outcome->length, COUNT_OF(outcome->code)); at++) {
		const struct bpf_insn *step = &outcome->code[at];
		bool is_new = step->code == (BPF_LD | BPF_IMM | BPF_DW) &&
			      (step->src_reg == BPF_PSEUDO_MAP_FD || step->src_reg == BPF_PSEUDO_MAP_VALUE);

		for (size_t i = 0; i < outcome->map_count; i++)
			is_new &= outcome->maps[i] != step->imm;
		if (is_new && outcome->map_count < COUNT_OF(outcome->maps))
			outcome->maps[outcome->map_count++] = step->imm;
	}
}

static bool send_maps(void)
{
	struct outcome *outcome = child.outcome;
	union descriptors sent = { .header = { .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS } };

	list_maps(outcome);
	size_t size = outcome->map_count * sizeof(int);
	struct msghdr message = { .msg_iov = &(struct iovec){ &(char){ 0 }, 1 },
				  .msg_iovlen = 1,
				  .msg_control = &sent,
				  .msg_controllen = CMSG_SPACE(size) };

	sent.header.cmsg_len = CMSG_LEN(size);
	memcpy(CMSG_DATA(&sent.header), outcome->maps, size);
	return sendmsg(child.socket, &message, MSG_NOSIGNAL) == 1;
}

/* libbpf calls this just before it would load the program. That is all that we want of it, so the child ends here. */
static int hand_over(struct bpf_program *program, struct bpf_prog_load_opts *options,
		     long cookie __attribute__((unused)))
{
	struct outcome *outcome = child.outcome;

	outcome->length = bpf_program__insn_cnt(program);
	memcpy(outcome->code, bpf_program__insns(program),
	       MIN(outcome->length, COUNT_OF(outcome->code)) * sizeof(*outcome->code));
	keep_lines(options);
	if (!send_maps())
		return -errno;
	outcome->is_done = true;
	_exit(0);
}

/* Returns only if it fails. */
static int relocate_in_child(const struct classifier_file *file, const char *btf_path)
{
	LIBBPF_OPTS(libbpf_prog_handler_opts, handler, .prog_prepare_load_fn = hand_over);
	LIBBPF_OPTS(bpf_object_open_opts, options, .object_name = "pk_user", .btf_custom_path = btf_path);

	libbpf_set_print(note_complaint);
	libbpf_register_prog_handler(PROBEKIT_CLASSIFIER_SECTION, BPF_PROG_TYPE_RAW_TRACEPOINT, 0, &handler);
	child.object = bpf_object__open_mem(file->bytes, file->size, &options);
	if (!child.object)
		return fail_in_libbpf(file->path, errno);
	if (check_programs(file->path) || check_maps(file->path))
		return -1;
	return fail_in_libbpf(file->path, -bpf_object__load(child.object));
}

/* A crash is to be quiet, and to leave no core file. */
static void prepare_to_crash(void)
{
	static const int signals[] = { SIGSEGV, SIGBUS, SIGFPE, SIGABRT, SIGINT, SIGTERM };
	int null = open("/dev/null", O_WRONLY | O_CLOEXEC);

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	prctl(PR_SET_DUMPABLE, 0);
	setrlimit(RLIMIT_CPU, &(struct rlimit){ MAX_CPU_SECONDS, MAX_CPU_SECONDS });
	for (size_t i = 0; i < COUNT_OF(signals); i++)
		signal(signals[i], SIG_DFL);
	if (null >= 0 && !log_is_verbose())
		dup2(null, STDERR_FILENO);
}

static int run_child(const struct classifier_file *file, const char *btf_path, struct outcome *outcome, int socket)
{
	pid_t pid = fork();

	if (pid < 0)
		return fail_system_hint("raise the limit with ulimit -u", "cannot start a process to load %s: %s",
					file->path, strerror(errno));
	if (pid == 0) {
		child.outcome = outcome;
		child.socket = socket;
		prepare_to_crash();
		relocate_in_child(file, btf_path);
		outcome->status = error_status();
		snprintf(outcome->error, sizeof(outcome->error), "%s", error_text());
		outcome->is_done = true;
		_exit(0);
	}
	while (waitpid(pid, NULL, 0) < 0 && errno == EINTR)
		continue;
	if (!outcome->is_done)
		return fail_input_hint("compile it again", "%s is damaged: libbpf could not get through it",
				       file->path);
	if (!outcome->status)
		return 0;
	outcome->error[sizeof(outcome->error) - 1] = '\0';
	error_restore(outcome->status == STATUS_REFUSED ? STATUS_REFUSED : STATUS_BAD_INPUT, outcome->error);
	return -1;
}

static int receive_maps(int socket, const struct outcome *outcome, struct classifier_maps *maps)
{
	union descriptors received;
	struct msghdr message = { .msg_iov = &(struct iovec){ &(char){ 0 }, 1 },
				  .msg_iovlen = 1,
				  .msg_control = &received,
				  .msg_controllen = sizeof(received) };

	if (recvmsg(socket, &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC) == 1 && CMSG_FIRSTHDR(&message)) {
		maps->count = (received.header.cmsg_len - CMSG_LEN(0)) / sizeof(int);
		memcpy(maps->descriptors, CMSG_DATA(&received.header), maps->count * sizeof(int));
	}
	if (maps->count == outcome->map_count)
		return 0;
	return fail_system_hint("raise the limit with ulimit -n", "too few file descriptors for the classifier's maps");
}

static bool renumber_map(struct bpf_insn *step, const struct outcome *outcome, const struct classifier_maps *maps)
{
	for (size_t i = 0; i < maps->count; i++) {
		if (step->imm == outcome->maps[i]) {
			step->imm = maps->descriptors[i];
			return true;
		}
	}
	return false;
}

static int take_code(const struct classifier_file *file, struct outcome *outcome, const struct classifier_maps *maps,
		     struct arena *arena, struct relocated_classifier *relocated)
{
	bool asks_about_task = false;

	if (classifier_code_check(file->path, outcome->code, outcome->length, &asks_about_task))
		return -1;
	bool is_sound = outcome->length && asks_about_task <= file->asks_about_task;

	for (size_t i = 0; is_sound && i < outcome->length; i++) {
		struct bpf_insn *step = &outcome->code[i];
		int64_t target = (int64_t)i + step->imm + 1;

		if (refers_to_map(step))
			is_sound = renumber_map(step, outcome, maps);
		else if (refers_to_function(step))
			is_sound = target > 0 && target < (int64_t)outcome->length;
	}
	if (!is_sound)
		return fail_input_hint("compile it again", "%s is damaged: its code refers to what it does not have",
				       file->path);
	if (classifier_code_check_loops(file->path, outcome->code, outcome->length))
		return -1;
	relocated->length = outcome->length;
	relocated->code = arena_copy(arena, outcome->code, outcome->length * sizeof(*outcome->code));
	for (size_t i = 0; i < MIN(outcome->line_count, COUNT_OF(outcome->lines)); i++) {
		struct classifier_line *line = vec_push(arena, &relocated->lines, outcome->lines[i]);

		line->file[sizeof(line->file) - 1] = '\0';
		line->text[sizeof(line->text) - 1] = '\0';
	}
	return 0;
}

int classifier_relocate(const struct classifier_file *file, const char *btf_path, struct arena *arena,
			struct relocated_classifier *relocated, struct classifier_maps *maps)
{
	struct outcome *outcome =
		mmap(NULL, sizeof(*outcome), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	int sockets[2], failed;

	if (outcome == MAP_FAILED)
		return fail_system("cannot load %s: %s", file->path, strerror(errno));
	if (socketpair(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0, sockets)) {
		failed = fail_system_hint("raise the limit with ulimit -n", "cannot load %s: %s", file->path,
					  strerror(errno));
	} else {
		failed = run_child(file, btf_path, outcome, sockets[1]) || receive_maps(sockets[0], outcome, maps) ||
			 take_code(file, outcome, maps, arena, relocated);
		close(sockets[0]);
		close(sockets[1]);
	}
	munmap(outcome, sizeof(*outcome));
	return failed ? -1 : 0;
}

void classifier_maps_close(struct classifier_maps *maps)
{
	while (maps->count)
		close(maps->descriptors[--maps->count]);
}
