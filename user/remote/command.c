// SPDX-License-Identifier: GPL-2.0
#include "remote/command.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/util.h"
#include "collect/segment.h"

/* Symbolization needs the whole file, so the target keeps a copy. It has no name to clean up. */
static int open_nameless(struct error *err)
{
	int fd = open(getenv("TMPDIR") ?: "/var/tmp", O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);

	if (fd >= 0 && pwrite(fd, "", 1, 0) == 1 && !ftruncate(fd, 0))
		return fd;
	close_fd(&fd);
	return segment_memory(err);
}

static _Noreturn void work(worker_fn *run, char **argv, const struct remote_sink *link)
{
	struct error err = {};
	char *verdict;
	sigset_t none;
	int result;

	setpgid(0, 0);
	signal(SIGPIPE, SIG_DFL);
	signal(SIGINT, SIG_DFL);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	result = run(argv, link, &err);
	fflush(stdout);
	verdict = xasprintf("%c%c%s", WORKER_VERDICT, result ? err.status : 0, result ? err.text : "");
	send(link->socket, verdict, 2 + strlen(verdict + 2), MSG_NOSIGNAL);
	_exit(STATUS_OK);
}

int worker_start(struct worker *worker, worker_fn *run, char **argv, struct remote_sink link,
		 struct error *err)
{
	int sockets[2], out[2], errors[2], null = open("/dev/null", O_RDONLY | O_CLOEXEC);
	pid_t pid = -1;

	link.file = open_nameless(err);
	if (link.file >= 0 && null >= 0 && !pipe2(out, O_CLOEXEC) && !pipe2(errors, O_CLOEXEC) &&
	    !socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets))
		pid = fork();
	if (pid < 0)
		return error_set(err, STATUS_FAILED,
				 "cannot start the command: %s. Check 'ulimit -n' and 'ulimit -u'.",
				 strerror(errno));
	close(sockets[pid ? 1 : 0]);
	if (!pid) {
		dup2(null, STDIN_FILENO);
		dup2(out[1], STDOUT_FILENO);
		dup2(errors[1], STDERR_FILENO);
	}
	close(null);
	close(out[1]);
	close(errors[1]);
	if (!pid) {
		close(out[0]);
		close(errors[0]);
		link.socket = sockets[1];
		work(run, argv, &link);
	}
	setpgid(pid, pid);
	*worker = (struct worker){ pid, sockets[0], link.file, { out[0], errors[0] } };
	return 0;
}
