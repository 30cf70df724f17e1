// SPDX-License-Identifier: GPL-2.0
#include "loader/spawn.h"

#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/log.h"
#include "base/util.h"

/* An ordinary user's PATH lacks the sbin directories, and "su" keeps that PATH. */
#define SYSTEM_PATH "/usr/local/sbin:/usr/sbin:/usr/bin:/sbin:/bin"

static char *program_find(const char *name)
{
	char __autofree *list = xasprintf("%s:" SYSTEM_PATH, getenv("PATH") ?: "");

	for (char *rest = list; rest;) {
		char *path = xasprintf("%s/%s", strsep(&rest, ":"), name);

		if (path[0] == '/' && !access(path, X_OK))
			return path;
		free(path);
	}
	return NULL;
}

bool program_exists(const char *name)
{
	char __autofree *path = program_find(name);

	return path;
}

bool program_run(const char *const argv[])
{
	char __autofree *path = program_find(argv[0]);
	posix_spawn_file_actions_t actions;
	int status = -1;
	pid_t pid;

	if (!path)
		return false;
	/* If it was inherited as ignored, there would be no status to wait for. */
	signal(SIGCHLD, SIG_DFL);
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
	if (!posix_spawn(&pid, path, &actions, NULL, (char *const *)argv, environ))
		waitpid(pid, &status, 0);
	posix_spawn_file_actions_destroy(&actions);
	log_debug("ran %s %s: wait status %#x", path, argv[1], status);
	return !status;
}
