#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <fcntl.h>
#include <link.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "sys/kernel/perf.h"
#include "sys/proc/cgroup.h"
#include "sys/proc/mappings.h"
#include "sys/proc/process.h"

#define ODD_COMM "a) Z 1\n(b"

static struct arena arena;
static const uint64_t known_word = 0x1122334455667788;

static void assert_error_has(const char *text)
{
	if (!strstr(error_text(), text))
		fail_msg("no \"%s\" in: %s", text, error_text());
}

static void *sleep_on(void *unused)
{
	for (;;)
		pause();
	return unused;
}

static pid_t fork_sleeper(void)
{
	pid_t pid = fork();

	if (pid == 0)
		prctl(PR_SET_PDEATHSIG, SIGKILL);
	return pid;
}

static void end(pid_t pid)
{
	kill(pid, SIGKILL);
	waitpid(pid, NULL, 0);
}

static void reads_a_process_whose_main_thread_has_exited(void **state)
{
	(void)state;
	pid_t pid = fork_sleeper(), tid;
	mapped_file_list files = { 0 };
	uint64_t word;
	char comm[COMM_SIZE];
	pthread_t thread;

	if (pid == 0) {
		prctl(PR_SET_NAME, ODD_COMM);
		pthread_create(&thread, NULL, sleep_on, NULL);
		syscall(SYS_exit, 0);
	}
	while ((tid = process_live_thread(pid)) == pid)
		usleep(1000);
	assert_int_equal(process_check(pid), 0);
	assert_string_equal(process_comm(pid, comm), ODD_COMM);
	assert_int_equal(process_of_thread(tid), pid);
	assert_int_equal(process_check(tid), -1);
	assert_error_has("is a thread of process");
	assert_true(process_read(pid, (uintptr_t)&known_word, &word, sizeof(word)));
	assert_int_equal(word, known_word);
	assert_false(process_read(pid, 0, &word, sizeof(word)));
	assert_int_equal(mapped_files_read(pid, &arena, &files), 0);
	assert_true(files.count > 1 && files.items[0].is_executable);
	assert_string_equal(path_basename(files.items[0].path), "process_test");
	end(pid);
}

static void tells_a_zombie_from_a_missing_process(void **state)
{
	(void)state;
	pid_t pid = fork();

	if (pid == 0)
		_exit(0);
	struct pollfd exit_event = { process_open_pidfd(pid), POLLIN, 0 };
	assert_int_equal(poll(&exit_event, 1, -1), 1);
	close(exit_event.fd);
	assert_int_equal(process_check(pid), -1);
	assert_error_has("zombie");
	waitpid(pid, NULL, 0);
	assert_int_equal(process_check(pid), -1);
	assert_error_has("no process");
}

static void lists_descendants_after_their_parents(void **state)
{
	(void)state;
	pid_list found = { 0 };
	pid_t grandchild;
	int ends[2];

	assert_int_equal(pipe(ends), 0);
	pid_t child = fork_sleeper();
	if (child == 0) {
		if (fork_sleeper() == 0 && write(ends[1], &(pid_t){ getpid() }, sizeof(pid_t)) < 0)
			_exit(1);
		sleep_on(NULL);
	}
	assert_int_equal(read(ends[0], &grandchild, sizeof(grandchild)), sizeof(grandchild));
	process_descendants(getpid(), &arena, &found);
	end(child);
	assert_int_equal(found.count, 2);
	assert_memory_equal(found.items, ((pid_t[]){ child, grandchild }), 2 * sizeof(pid_t));
}

static void knows_its_own_identity(void **state)
{
	(void)state;
	struct pid_namespace namespace;
	char link[64] = "";
	pid_t pid;
	uid_t user;

	assert_true(process_identity(getpid(), &pid, &user));
	assert_int_equal(pid, getpid());
	assert_int_equal(user, geteuid());
	assert_int_equal(pid_namespace_find(&namespace), 0);
	assert_true(readlink("/proc/self/ns/pid", link, sizeof(link) - 1) > 0);
	assert_int_equal(namespace.inode, strtoull(link + strlen("pid:["), NULL, 10));
}

static int check_load_bias(struct dl_phdr_info *object, size_t size, void *context)
{
	(void)size;
	const mapped_file_list *files = context;
	uint64_t bias;

	vec_each(file, files) {
		if (*object->dlpi_name ? !text_equals(path_basename(file->path), path_basename(object->dlpi_name))
				       : !file->is_executable)
			continue;
		struct binary *elf = binary_adopt(mapped_file_open(file), file->path, file->root);
		assert_true(mapped_file_load_bias(file, elf, &bias));
		assert_int_equal(bias, object->dlpi_addr);
		binary_close(elf);
	}
	return 0;
}

static void agrees_with_the_loader_on_load_biases(void **state)
{
	(void)state;
	mapped_file_list files = { 0 };

	assert_int_equal(mapped_files_read(getpid(), &arena, &files), 0);
	assert_true(files.count > 2);
	dl_iterate_phdr(check_load_bias, &files);
}

static void opens_the_mapped_file_and_never_its_replacement(void **state)
{
	(void)state;
	char path[] = "/tmp/odd name\n\xff-XXXXXX", byte = 0;
	const struct mapped_file *found = NULL;
	mapped_file_list files = { 0 };
	int fd = mkstemp(path);

	assert_int_equal(write(fd, "x", 1), 1);
	void *page = mmap(NULL, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0);
	close(fd);
	unlink(path);
	close(open(path, O_CREAT | O_WRONLY, 0600));
	mapped_files_read(getpid(), &arena, &files);
	vec_each(file, &files)
		if (text_equals(path_basename(file->path), path_basename(path)) && file->is_deleted)
			found = file;
	fd = found ? mapped_file_open(found) : -1;
	unlink(path);
	assert_non_null(found);
	if (geteuid() == 0) {
		assert_int_equal(read(fd, &byte, 1), 1);
		assert_int_equal(byte, 'x');
		close(fd);
	} else {
		assert_int_equal(fd, -1);
		assert_error_has("deleted or replaced");
	}
	munmap(page, 1);
	assert_int_equal(regular_file_open(AT_FDCWD, "/dev/null", 0), -1);
}

static void finds_its_own_cgroup(void **state)
{
	(void)state;
	FILE *groups = fopen("/proc/self/cgroup", "re");
	struct cgroup cgroup, by_folder;
	pid_list pids = { 0 };
	char line[4096] = "";
	size_t found = 0;

	assert_int_equal(cgroup_find("/no/such/group", &arena, &cgroup), -1);
	while (groups && fgets(line, sizeof(line), groups) && !text_starts_with(line, "0::"))
		continue;
	if (groups)
		fclose(groups);
	if (strstr(error_text(), "not mounted"))
		skip();
	assert_error_has("no cgroup /no/such/group");
	line[strcspn(line, "\n")] = '\0';
	assert_int_equal(cgroup_find(line + strlen("0::"), &arena, &cgroup), 0);
	assert_int_equal(cgroup_find(cgroup.folder, &arena, &by_folder), 0);
	assert_int_equal(by_folder.id, cgroup.id);
	cgroup_processes(&cgroup, &arena, &pids);
	vec_each(pid, &pids)
		found += *pid == getpid();
	assert_int_equal(found, 1);
}

static void opens_a_sampler_for_each_cpu(void **state)
{
	(void)state;
	const struct perf_counter *counter = perf_counter_named("cpu-clock");
	descriptor_list samplers = { 0 };

	assert_null(perf_counter_named("page-fault"));
	assert_error_has("did you mean page-faults");
	if (geteuid() != 0)
		skip();
	assert_int_equal(perf_open_samplers(counter, 1000000000, 0, &arena, &samplers), -1);
	assert_error_has("perf_event_max_sample_rate");
	assert_int_equal(perf_open_samplers(counter, 99, 0, &arena, &samplers), 0);
	assert_int_equal(samplers.count, sysconf(_SC_NPROCESSORS_ONLN));
	vec_each(fd, &samplers)
		close(*fd);
}

static void probed(void)
{
	__asm__ volatile("nop");
}

static void counts_calls_with_a_uprobe(void **state)
{
	(void)state;
	void (*volatile call)(void) = probed;
	mapped_file_list files = { 0 };
	uint64_t hits;

	if (geteuid() != 0)
		skip();
	assert_int_equal(mapped_files_read(getpid(), &arena, &files), 0);
	uint64_t offset = (uintptr_t)probed - files.items[0].start + files.items[0].offset;
	int fd = perf_open_uprobe("/proc/self/exe", offset, 0, false, getpid());
	for (int i = 0; i < 7; i++)
		call();
	assert_int_equal(read(fd, &hits, sizeof(hits)), sizeof(hits));
	assert_int_equal(hits, 7);
	close(fd);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(reads_a_process_whose_main_thread_has_exited),
		cmocka_unit_test(tells_a_zombie_from_a_missing_process),
		cmocka_unit_test(lists_descendants_after_their_parents),
		cmocka_unit_test(knows_its_own_identity),
		cmocka_unit_test(agrees_with_the_loader_on_load_biases),
		cmocka_unit_test(opens_the_mapped_file_and_never_its_replacement),
		cmocka_unit_test(finds_its_own_cgroup),
		cmocka_unit_test(opens_a_sampler_for_each_cpu),
		cmocka_unit_test(counts_calls_with_a_uprobe),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
