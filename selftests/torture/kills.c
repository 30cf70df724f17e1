// SPDX-License-Identifier: GPL-2.0
/* Sends SIGKILL to a collector, at a random time in a random stage of its run. */
#include <pthread.h>
#include <signal.h>
#include <sys/wait.h>

#include "noise.h"
#include "session.h"

enum stage { RESERVING, MAPPING, SAMPLING, CLOSING, STAGES };

static const char *const killed_while[] = { "reserving", "mapping", "sampling", "closing", "done" };

static struct victim {
	struct session session;
	uint32_t target;
	enum stage stage;
	uint64_t stage_began;
	uint32_t took[STAGES];	/* microseconds that each took in the last victim */
} *victim;

static void enter(enum stage stage, int news)
{
	uint64_t now = now_us();

	if (stage != RESERVING)
		victim->took[stage - 1] = now - victim->stage_began;
	victim->stage_began = now;
	victim->stage = stage;
	require(write(news, "", 1) == 1);
}

static void *linger(void *unused)
{
	pause();
	return unused;
}

/* It reads no ring, so that whoever shares its file can account for all that they hold. */
static void live(int news)
{
	struct session *session = &victim->session;
	pthread_t thread;

	if (one_in(3))
		require(!pthread_create(&thread, NULL, linger, NULL));
	enter(RESERVING, news);
	session_reserve(session);
	enter(MAPPING, news);
	session_map(session);
	enter(SAMPLING, news);
	for (int left = 3; left--;) {
		session_do(session, SEP_IOC_STOP);
		session_do(session, SEP_IOC_START);
		work();
	}
	enter(CLOSING, news);
	session_close(session);
	enter(STAGES, news);
	linger(NULL);
}

static void kill_during(enum stage stage, pid_t pid, int news)
{
	int status;
	char byte;

	for (unsigned int seen = 0; seen <= stage; seen++)
		require(read(news, &byte, 1) == 1);
	if (stage != STAGES)
		usleep(below(victim->took[stage]));
	require(!kill(pid, SIGKILL) && waitpid(pid, &status, 0) == pid && status == SIGKILL);
	histogram(killed_while[victim->stage], 1);
	histogram("kills", 1);
}

/* When the file outlives the victim, it is the owner's exit that must free the PMU. */
static void run_victim(enum stage stage, bool file_survives)
{
	enum sep_engine engine = file_survives ? SEP_ENGINE_DIRECT :
		ONE_OF(SEP_ENGINE_DIRECT, SEP_ENGINE_DIRECT, SEP_ENGINE_SHARED, SEP_ENGINE_TIMER);
	struct session *session = &victim->session;
	int news[2];
	pid_t pid;

	session_plan(session, engine, file_survives ? ACCOUNTED : UNACCOUNTED);
	if (!file_survives && one_in(3))
		session_add(session, SEP_EVENT_SWITCH);
	if (!file_survives && one_in(2)) {
		victim->target = (uint32_t)getpid();
		session->request.pids = (uintptr_t)&victim->target;
		session->request.nr_pids = 1;
	}
	if (file_survives)
		session->fd = open_device();
	require(!pipe(news));
	pid = fork_seeded();
	if (!pid) {
		if (!file_survives)
			session->fd = open_device();
		live(news[1]);
	}
	close(news[1]);
	kill_during(stage, pid, news[0]);
	close(news[0]);
	require_pmu_free();
	if (!file_survives)
		return;
	memset(session->rings, 0, sizeof(session->rings));
	if (session->request.id) {
		session_map(session);
		session_account(session);
	}
	session_close(session);
}

void trial_kills(unsigned int count)
{
	victim = shared_memory(sizeof(*victim));
	noise_begin();
	run_victim(STAGES, true);
	while (total("kills") < count || !total("reserving") || !total("sampling")) {
		noise_round();
		run_victim(ONE_OF(RESERVING, RESERVING, MAPPING, SAMPLING, SAMPLING, CLOSING),
			   one_in(2));
	}
	noise_end();
}
