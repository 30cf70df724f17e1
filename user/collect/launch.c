// SPDX-License-Identifier: GPL-2.0
#include "collect/launch.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/text.h"
#include "base/util.h"
#include "collect/identity.h"
#include "jit/switches.h"

static int check_file(const char *path)
{
	struct stat status;

	if (stat(path, &status) || access(path, X_OK))
		return errno;
	return S_ISDIR(status.st_mode) ? EISDIR : 0;
}

/* The errno that execvp() would give for want of the file, found without running it. */
static int find_program(const char *name)
{
	const char *folder = getenv("PATH");
	int errnum = ENOENT;

	if (strchr(name, '/') || !*name)
		return check_file(name);
	for (folder = folder ? folder : "/bin:/usr/bin";; folder++) {
		int length = (int)strcspn(folder, ":"), found;
		char *path = xasprintf("%.*s%s%s", length, folder, length ? "/" : "", name);

		found = check_file(path);
		if (!found || (found == EACCES && !access(path, F_OK)))
			errnum = found;
		free(path);
		folder += length;
		if (!errnum || !*folder)
			return errnum;
	}
}

static void report(int socket, int errnum)
{
	send(socket, &errnum, sizeof(errnum), MSG_NOSIGNAL);
}

static _Noreturn void be_child(int socket, char **program, const struct identity *identity)
{
	int errnum = identity_become(identity) ? errno : find_program(program[0]);
	char go;

	report(socket, errnum);
	if (!errnum && recv(socket, &go, 1, 0) == 1) {
		execvp(program[0], program);
		report(socket, errno);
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

static int refuse_jit(struct error *err)
{
	return error_set(err, STATUS_USAGE,
			 "-jit sets switches for a program that sep launches, and there is none. Name it after '--', or leave -jit out and start the target with:\n  Python 3.12+  %s=%s\n  Node.js       %s='%s'\n  Java 17+      %s='%s'",
			 PYTHON_VARIABLE, PYTHON_SWITCHES, NODE_VARIABLE, NODE_SWITCHES,
			 JAVA_VARIABLE, JAVA_SWITCHES);
}

int launch_prepare(struct launch *launch, const struct request *request, struct error *err)
{
	struct identity identity;
	sighandler_t inherited;
	int sockets[2];

	*launch = (struct launch){ .socket = -1 };
	if (!request->program)
		return request->jit ? refuse_jit(err) : 0;
	launch->name = request->program[0];
	launch->jit = request->jit;
	clock_gettime(CLOCK_REALTIME_COARSE, &launch->start);
	if (!request->run_as)
		identity_of_invoker(&identity);
	else if (identity_of_user(&identity, request->run_as, err))
		return -1;

	/* While SIGCHLD is ignored, the program's status would be thrown away. */
	inherited = signal(SIGCHLD, SIG_DFL);
	orphans_adopt(&launch->orphans);
	launch->pid = socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets) ? -1 : fork();
	if (!launch->pid) {
		signal(SIGCHLD, inherited);
		close(sockets[0]);
		if (request->jit)
			jit_switches_set();
		be_child(sockets[1], request->program, &identity);
	}
	identity_free(&identity);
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

bool launch_has_ended(struct launch *launch)
{
	int status;
	pid_t pid;

	while ((launch->running || launch->ended) && (pid = waitpid(-1, &status, WNOHANG)) > 0) {
		if (pid != launch->pid || launch->ended)
			continue;
		launch->wait_status = status;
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
	if (WIFSIGNALED(status))
		return error_set(err, STATUS_PROGRAM,
				 "%s was killed by signal %d (%s). The collection is good.",
				 quoted(launch->name), WTERMSIG(status),
				 strsignal(WTERMSIG(status)));
	return error_set(err, STATUS_PROGRAM, "%s exited with status %d. The collection is good.",
			 quoted(launch->name), WEXITSTATUS(status));
}

static void tidy(const struct launch *launch)
{
	struct identity invoker;
	struct error err;

	identity_of_invoker(&invoker);
	if (!identity_borrow(&invoker, &err)) {
		jit_switches_tidy(launch->start);
		identity_return(&invoker);
	}
	identity_free(&invoker);
}

void launch_close(struct launch *launch)
{
	free(launch->orphans.strangers.items);
	if (!launch->pid)
		return;
	close(launch->socket);
	if (!launch->running && !launch->ended)
		waitpid(launch->pid, NULL, 0);
	if (launch->jit && launch->ended)
		tidy(launch);
}
