// SPDX-License-Identifier: GPL-2.0
#include "collect/background.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

int background_enter(struct error *err)
{
	int ends[2], status;
	pid_t child = pipe2(ends, O_CLOEXEC) ? -1 : fork();
	char byte;

	if (child < 0)
		return error_set(err, STATUS_FAILED,
				 "cannot go into the background: %s. Check 'ulimit -n' and 'ulimit -u'.",
				 strerror(errno));
	close(ends[child ? 1 : 0]);
	if (!child)
		return ends[1];
	signal(SIGCHLD, SIG_DFL);
	if (TEMP_FAILURE_RETRY(read(ends[0], &byte, 1)) == 1)
		exit(STATUS_OK);
	exit(waitpid(child, &status, 0) == child && WIFEXITED(status) ? WEXITSTATUS(status) :
									 STATUS_FAILED);
}

/* A shell pipeline or an ssh session ends only once we have closed the standard streams. */
void background_ready(int parent)
{
	int null = open("/dev/null", O_RDWR | O_CLOEXEC);

	setsid();
	for (int fd = 0; null >= 0 && fd <= STDERR_FILENO; fd++)
		dup2(null, fd);
	if (null > STDERR_FILENO)
		close(null);
	TEMP_FAILURE_RETRY(write(parent, "", 1));
	close(parent);
}
