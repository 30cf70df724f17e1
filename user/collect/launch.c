// SPDX-License-Identifier: GPL-2.0
#include "collect/launch.h"

#include <errno.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/array.h"
#include "base/text.h"
#include "sys/credentials.h"

#define MOST_SCANS 10

static int check_file(const char *path)
{
	struct stat status;

	if (stat(path, &status) || access(path, X_OK))
		return errno;
	return S_ISDIR(status.st_mode) ? EISDIR : 0;
}

/* The errno that execvp() would give for a missing or forbidden file, without running it. */
static int find_program(const char *name)
{
	char __autofree *list = xstrdup(getenv("PATH") ?: "/bin:/usr/bin");
	int errnum = ENOENT;

	if (strchr(name, '/') || !*name)
		return check_file(name);
	for (char *rest = list; rest && errnum;) {
		const char *folder = strsep(&rest, ":");
		char __autofree *path = concat(folder, *folder ? "/" : "", name, NULL);
		int found = check_file(path);

		if (!found || (found == EACCES && !access(path, F_OK)))
			errnum = found;
	}
	return errnum;
}

static int enter_folder(const char *path)
{
	char __autofree *whole = realpath(path, NULL);

	return !whole || chdir(whole) || setenv("PWD", whole, 1);
}

static _Noreturn void run_child(int socket, char **program, const char *folder,
				const struct credentials *creds)
{
	int errnum = credentials_become(creds) || (folder && enter_folder(folder)) ?
		     errno : find_program(program[0]);
	char go;

	send(socket, &errnum, sizeof(errnum), MSG_NOSIGNAL);
	if (!errnum && recv(socket, &go, 1, 0) == 1) {
		execvp(program[0], program);
		send(socket, &errno, sizeof(errno), MSG_NOSIGNAL);
	}
	_exit(127);
}

/* The socket closes on exec, so its end also means success. */
static int await_report(struct launch *launch, struct error *err)
{
	const char *remedy = "Check that it is a program that this user may run.";
	int errnum = 0;

	if (TEMP_FAILURE_RETRY(recv(launch->socket, &errnum, sizeof(errnum), 0)) <= 0 || !errnum)
		return 0;
	if (errnum == ENOENT && strchr(launch->name, '/'))
		remedy = "Check the path, and the interpreter that the file names.";
	else if (errnum == ENOENT)
		remedy = "Give its path, as in ./program, and its arguments apart from it.";
	return error_set(err, STATUS_USAGE, "cannot launch %s: %s. %s", quoted(launch->name),
			 strerror(errnum), remedy);
}

/* Such as the child that saves a snapshot. */
static bool is_our_fork(pid_t pid)
{
	char ours[4096], theirs[sizeof(ours)];
	int length = process_read(getpid(), "cmdline", ours, sizeof(ours));

	return length > 0 && process_read(pid, "cmdline", theirs, sizeof(theirs)) == length &&
	       !memcmp(ours, theirs, (size_t)length);
}

/* A child that ends during a scan leaves us its own children, which the scan may have missed. */
static void list_children(struct pids *children)
{
	bool again = !waitid(P_ALL, 0, &(siginfo_t){}, WEXITED | WNOHANG | WNOWAIT);

	children->count = 0;
	for (int i = 0; i < MOST_SCANS && again && !children->count; i++) {
		struct pids __autofree processes = proc_list("/proc");

		again = false;
		array_for_each(pid, &processes) {
			if (process_parent(*pid) != getpid())
				continue;
			if (process_has_ended(*pid))
				again = true;
			else if (!is_our_fork(*pid))
				*array_push(children) = *pid;
		}
	}
}

size_t launch_list_orphans(const struct launch *launch, struct pids *found)
{
	size_t count = 0;

	list_children(found);
	array_for_each(pid, found)
		if (!pids_have(&launch->inherited, *pid))
			found->items[count++] = *pid;
	found->count = count;
	return count;
}

int launch_prepare(struct launch *launch, const struct request *request, char *const *variables,
		   struct error *err)
{
	struct credentials __cleanup(credentials_free) creds = {};
	sighandler_t inherited;
	int sockets[2];

	*launch = (struct launch){ .socket = -1 };
	if (!request->program)
		return 0;
	launch->name = request->program[0];
	if (!request->run_as)
		credentials_of_invoker(&creds);
	else if (credentials_of_user(&creds, request->run_as, err))
		return -1;

	/* While SIGCHLD is ignored, the program's status would be thrown away. */
	inherited = signal(SIGCHLD, SIG_DFL);
	list_children(&launch->inherited);
	prctl(PR_SET_CHILD_SUBREAPER, 1);
	launch->pid = socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets) ? -1 : fork();
	if (!launch->pid) {
		signal(SIGCHLD, inherited);
		close(sockets[0]);
		while (*variables)
			putenv(*variables++);
		run_child(sockets[1], request->program, request->working_dir, &creds);
	}
	if (launch->pid < 0) {
		launch->pid = 0;
		return error_set(err, STATUS_FAILED,
				 "cannot start a process for %s: %s. Check 'ulimit -n' and 'ulimit -u'.",
				 quoted(launch->name), strerror(errno));
	}
	close(sockets[1]);
	launch->socket = sockets[0];
	return await_report(launch, err);
}

int launch_go(struct launch *launch, struct error *err)
{
	if (!launch->pid)
		return 0;
	send(launch->socket, "", 1, MSG_NOSIGNAL);
	launch->running = !await_report(launch, err);
	return launch->running ? 0 : -1;
}

static uint64_t ns_of(struct timeval time)
{
	return (uint64_t)time.tv_sec * NSEC_PER_SEC + (uint64_t)time.tv_usec * 1000;
}

bool launch_has_ended(struct launch *launch)
{
	struct rusage usage;
	int status;
	pid_t pid;

	while ((launch->running || launch->ended) &&
	       (pid = wait4(-1, &status, WNOHANG, &usage)) > 0) {
		if (pid != launch->pid || launch->ended)
			continue;
		launch->wait_status = status;
		launch->ended_at = monotonic_ns();
		launch->user_ns = ns_of(usage.ru_utime);
		launch->system_ns = ns_of(usage.ru_stime);
		launch->running = false;
		launch->ended = true;
	}
	return launch->ended;
}

int launch_verdict(const struct launch *launch, struct error *err)
{
	int status = launch->wait_status;

	if (!launch->ended || !status)
		return 0;
	err->program_status = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
	if (WIFSIGNALED(status))
		return error_set(err, STATUS_PROGRAM,
				 "%s was killed by signal %d (%s). The collection is good.",
				 quoted(launch->name), WTERMSIG(status),
				 strsignal(WTERMSIG(status)));
	return error_set(err, STATUS_PROGRAM, "%s exited with status %d. The collection is good.",
			 quoted(launch->name), WEXITSTATUS(status));
}

void launch_close(struct launch *launch)
{
	free(launch->inherited.items);
	if (!launch->pid)
		return;
	close(launch->socket);
	if (!launch->running && !launch->ended)
		waitpid(launch->pid, NULL, 0);
}
