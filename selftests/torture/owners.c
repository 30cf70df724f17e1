// SPDX-License-Identifier: GPL-2.0
#include "owners.h"

#include <signal.h>
#include <sys/wait.h>

#include "noise.h"

pid_t forbidden;

static pid_t start_forbidden(void (*roots_work)(void))
{
	pid_t child = fork_seeded();

	if (child)
		return child;
	for (;;) {
		roots_work();
		usleep(5000);
	}
}

void owners_run(unsigned int count, const char *wanted, void (*roots_work)(void),
		void (*run_round)(enum sep_engine engine))
{
	pid_t roots = start_forbidden(roots_work);

	noise_begin();
	for (unsigned int round = 0; round < count || !total(wanted) || !total("withheld");
	     round++) {
		pid_t owner;

		noise_round();
		owner = fork_seeded();
		if (owner) {
			await_success(owner);
			continue;
		}
		if (round % 2) {
			forbidden = roots;
			drop_privilege();
		}
		run_round(SEP_ENGINE_DIRECT + round % 3);
		_exit(0);
	}
	kill(roots, SIGKILL);
	waitpid(roots, NULL, 0);
	noise_end();
}
