// SPDX-License-Identifier: GPL-2.0
#include "sys/signals.h"

#include <errno.h>
#include <string.h>
#include <sys/signalfd.h>
#include <unistd.h>

int signals_catch(bool of_screen, struct error *err)
{
	struct sigaction hangup;
	sigset_t signals;
	int fd;

	/* While it is ignored, a child's end is not signalled. */
	signal(SIGCHLD, SIG_DFL);
	sigemptyset(&signals);
	sigaddset(&signals, SIGCHLD);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGTERM);
	/* nohup asks for this one to be ignored. */
	if (sigaction(SIGHUP, NULL, &hangup) || hangup.sa_handler != SIG_IGN)
		sigaddset(&signals, SIGHUP);
	for (int number = 1; of_screen && number < SIGSYS; number++)
		if (signal_is_for_screen(number) || number == SIGQUIT)
			sigaddset(&signals, number);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	fd = signalfd(-1, &signals, SFD_CLOEXEC);
	if (fd < 0)
		error_set(err, STATUS_FAILED, "cannot watch for signals: %s. Raise 'ulimit -n'.",
			  strerror(errno));
	return fd;
}

int signals_take(int fd, bool *typed)
{
	struct signalfd_siginfo info = {};

	if (read(fd, &info, sizeof(info)) <= 0)
		return 0;
	if (typed)
		*typed = info.ssi_code == SI_KERNEL;
	return (int)info.ssi_signo;
}
