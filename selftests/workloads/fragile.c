// SPDX-License-Identifier: GPL-2.0
/*
 * fragile MODE: a process that anything injected would show in, or break.
 *
 *	full		spins in spin() with no address space left
 *	profiled	spins under its own SIGPROF timer, handled in tick() on its own stack
 *	churn N		at SIGUSR1, runs N threads one by one; one in 100 is not brief
 *	exec PROGRAM...	runs that
 *
 * It blocks every signal that it has no use for, so that one sent to it stays
 * pending. Its name is "ready" while it is in its steady state.
 */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

#define noinline __attribute__((noinline))

static char own_stack[1 << 16];
static unsigned long started, stopped, signalled;

static noinline void spin(unsigned long iterations)
{
	while (iterations--)
		__asm__ volatile("");
}

static void fill_address_space(void)
{
	setrlimit(RLIMIT_AS, &(struct rlimit){ 64 << 20, 64 << 20 });
	for (size_t size = 32 << 20; size >= 4096; size /= 2) {
		while (mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANON, -1, 0) != MAP_FAILED)
			;
	}
}

/* Ends the process unless the signal is its timer's, and it runs on its own stack. */
static noinline void tick(int number __attribute__((unused)), siginfo_t *info,
			  void *context __attribute__((unused)))
{
	size_t depth = (size_t)((char *)__builtin_frame_address(0) - own_stack);

	if (info->si_code != SI_KERNEL || depth > sizeof(own_stack))
		_exit(1);
	for (clock_t start = clock(); clock() - start < CLOCKS_PER_SEC / 250;)
		spin(200000);
}

static void profile_self(sigset_t *blocked)
{
	struct sigaction action = { .sa_sigaction = tick, .sa_flags = SA_ONSTACK | SA_SIGINFO };

	sigaltstack(&(stack_t){ .ss_sp = own_stack, .ss_size = sizeof(own_stack) }, NULL);
	sigaction(SIGPROF, &action, NULL);
	setitimer(ITIMER_PROF, &(struct itimerval){ { 0, 16000 }, { 0, 16000 } }, NULL);
	sigdelset(blocked, SIGPROF);
	sigprocmask(SIG_SETMASK, blocked, NULL);
}

static noinline void *work(void *result)
{
	struct rusage usage;
	sigset_t pending;

	spin(++started % 100 ? 100000 : 8000000);
	getrusage(RUSAGE_THREAD, &usage);
	sigpending(&pending);
	stopped += usage.ru_nvcsw > 0;
	signalled += !sigisemptyset(&pending);
	return result;
}

static void run_threads(unsigned long count)
{
	pthread_t thread;

	while (count--) {
		if (pthread_create(&thread, NULL, work, NULL) || pthread_join(thread, NULL))
			exit(1);
	}
}

static void churn(unsigned long count)
{
	sigset_t go;

	sigemptyset(&go);
	sigaddset(&go, SIGUSR1);
	run_threads(1);
	puts("stopped signalled");	/* makes the buffer now */
	prctl(PR_SET_NAME, "ready");
	sigwaitinfo(&go, NULL);
	prctl(PR_SET_NAME, "churning");
	run_threads(count);
	printf("%lu %lu\n", stopped, signalled);
	fflush(stdout);
	prctl(PR_SET_NAME, "done");
	pause();
}

int main(int argc, char **argv)
{
	sigset_t blocked;

	sigfillset(&blocked);
	sigprocmask(SIG_SETMASK, &blocked, NULL);
	if (argc > 2 && !strcmp(argv[1], "exec"))
		return execv(argv[2], argv + 2);
	if (argc == 3 && !strcmp(argv[1], "churn"))
		churn(strtoul(argv[2], NULL, 0));
	else if (argc == 2 && !strcmp(argv[1], "full"))
		fill_address_space();
	else if (argc == 2 && !strcmp(argv[1], "profiled"))
		profile_self(&blocked);
	else
		return 2;
	prctl(PR_SET_NAME, "ready");
	spin(-1UL);
	return 0;
}
