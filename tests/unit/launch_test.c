#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "sys/proc/launch.h"

#define INHERITED_FD 7
#define INHERITED_LIMIT 200

static struct arena arena;

static struct launch start_shell(const char *script)
{
	const char *argv[] = { "sh", "-c", script, NULL }, *path;
	struct launch launch;

	assert_int_equal(launch_find_command("sh", &arena, &path), 0);
	assert_int_equal(launch_start(&launch, path, (char **)argv), 0);
	return launch;
}

static int status_of(const char *script)
{
	struct launch launch = start_shell(script);

	assert_int_equal(launch_release(&launch), 0);
	launch_abort(&launch);
	return launch_wait(&launch);
}

static void gives_the_status_that_a_shell_would(void **state)
{
	(void)state;
	const char *path;

	assert_int_equal(status_of("exit 42"), 42);
	assert_int_equal(status_of("kill -TERM $$"), 128 + SIGTERM);
	assert_int_equal(launch_find_command("no-such-command", &arena, &path), 127);
	assert_int_equal(launch_find_command("./no-such-command", &arena, &path), 127);
	assert_int_equal(launch_find_command("/etc/passwd", &arena, &path), 126);
	assert_int_equal(launch_find_command("/etc", &arena, &path), 126);
}

static void reports_a_failed_exec(void **state)
{
	(void)state;
	char path[] = "/tmp/probekit-XXXXXX";
	const char script[] = "#!/no/such/interpreter\n";
	struct launch launch;
	int fd = mkstemp(path);

	assert_int_equal(write(fd, script, strlen(script)), strlen(script));
	fchmod(fd, 0700);
	close(fd);
	assert_int_equal(launch_start(&launch, path, (char *[]){ path, NULL }), 0);
	int status = launch_release(&launch);
	unlink(path);
	assert_int_equal(status, 127);
	assert_non_null(strstr(error_text(), "interpreter"));
}

static void passes_on_how_the_tracer_was_started(void **state)
{
	(void)state;
	sigset_t blocked;

	sigemptyset(&blocked);
	sigaddset(&blocked, SIGUSR1);
	sigprocmask(SIG_BLOCK, &blocked, NULL);
	assert_int_equal(dup2(INHERITED_FD, 8), 8);
	assert_int_equal(status_of("kill -USR1 $$"), 128 + SIGUSR1);
	assert_int_equal(status_of("kill -PIPE $$"), 128 + SIGPIPE);
	assert_int_equal(status_of("kill -HUP $$"), 0);
	assert_int_equal(status_of("exit $(ulimit -n)"), INHERITED_LIMIT);
	assert_int_equal(status_of("test -e /proc/$$/fd/7 && ! test -e /proc/$$/fd/8"), 0);
}

static void never_runs_a_command_that_was_not_released(void **state)
{
	(void)state;
	struct launch launch = start_shell("exit 0");
	pid_t pid = launch.pid;

	launch_abort(&launch);
	assert_int_equal(waitpid(pid, NULL, WNOHANG), -1);

	/* Which is all that the child sees of the tracer's death. */
	launch = start_shell("exit 0");
	close(launch.channel);
	assert_int_equal(launch_wait(&launch), 127);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(gives_the_status_that_a_shell_would),
		cmocka_unit_test(reports_a_failed_exec),
		cmocka_unit_test(passes_on_how_the_tracer_was_started),
		cmocka_unit_test(never_runs_a_command_that_was_not_released),
	};
	struct rlimit limit;

	getrlimit(RLIMIT_NOFILE, &limit);
	setrlimit(RLIMIT_NOFILE, &(struct rlimit){ INHERITED_LIMIT, limit.rlim_max });
	signal(SIGHUP, SIG_IGN);
	signal(SIGPIPE, SIG_DFL);
	dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), INHERITED_FD);
	close(INHERITED_FD + 1);
	launch_prepare_tracer();
	return cmocka_run_group_tests(tests, NULL, NULL);
}
