// SPDX-License-Identifier: GPL-2.0
/*
 * nudge MICROSECONDS COMMAND...: until the command ends, takes CPU 0 that often, from whatever
 * runs there and wherever in its code that is.
 */
#include <sched.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	pid_t child = argc > 2 ? fork() : -1;
	cpu_set_t first = {};
	int status = 0;

	if (child < 0)
		return 2;
	if (!child)
		_exit(execvp(argv[2], argv + 2));
	CPU_SET(0, &first);
	sched_setaffinity(0, sizeof(first), &first);
	/* Without this right it still wakes, but has to wait its turn more often. */
	sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ .sched_priority = 1 });
	while (!waitpid(child, &status, WNOHANG))
		usleep(strtoul(argv[1], NULL, 10));
	return status != 0;
}
