// SPDX-License-Identifier: GPL-2.0
/*
 * The walker follows garbage, which another thread keeps changing, through tasks that map and unmap
 * code, exec and exit. Half of the owners are unprivileged, and must get nothing of root's tasks.
 */
#include <pthread.h>

#include "garbage_rules.h"
#include "owners.h"
#include "records.h"

#define STEPS		6
#define REMAPS		8

static struct sep_rule_table *table;
static bool over;

/* Calls its second argument with its first: sub $8, %rsp; call *%rsi; add $8, %rsp; ret */
static const uint8_t relay[] = { 0x48, 0x83, 0xec, 0x08, 0xff, 0xd6, 0x48, 0x83, 0xc4, 0x08, 0xc3 };

static void spin_for(unsigned long iterations)
{
	spin(iterations);
}

static void *remap_code(void *unused)
{
	for (int left = REMAPS; left--;) {
		void *code = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
				  -1, 0);

		require(code != MAP_FAILED);
		memcpy(code, relay, sizeof(relay));
		require(!mprotect(code, PAGE, PROT_READ | PROT_EXEC));
		((void (*)(unsigned long, void (*)(unsigned long)))code)(2000, spin_for);
		munmap(code, PAGE);
	}
	histogram("remaps", REMAPS);
	return unused;
}

/* Its other thread is still changing the address space when it goes. */
static void live_briefly(void)
{
	pthread_t thread;

	require(!pthread_create(&thread, NULL, remap_code, NULL));
	remap_code(NULL);
	if (one_in(2))
		execl("/proc/self/exe", "torture", "exit", NULL);
	_exit(0);
}

static void *scribble_on(void *unused)
{
	seed(table->epoch);
	while (!__atomic_load_n(&over, __ATOMIC_RELAXED)) {
		rules_scribble(table);
		histogram("words", 1);
		usleep(1000);
	}
	return unused;
}

static void inspect(const struct sep_sample *sample)
{
	const uint16_t user_parts = SEP_SAMPLE_WALKED | SEP_SAMPLE_MISS | SEP_SAMPLE_STACK;
	const struct sep_miss *miss = miss_of(sample);

	if (forbidden && sample->head.pid == (uint32_t)forbidden) {
		require(!sample->nr_user && !(sample->head.flags & user_parts));
		histogram("withheld", !!(sample->head.flags & SEP_SAMPLE_WITHHELD));
	}
	if (miss && one_in(4))
		rules_invent(table, miss->code, INT32_MAX);
	histogram("misses", !!miss);
	histogram("frames", sample->nr_user);
}

static void run_round(enum sep_engine engine)
{
	struct session session;
	pthread_t scribbler;

	session_plan(&session, engine, UNACCOUNTED);
	for (unsigned int i = 0; i < session.request.nr_events; i++) {
		session.events[i].period = engine == SEP_ENGINE_TIMER ? 500000 : 50000;
		session.events[i].flags &= ~SEP_EVENT_NO_STACK;
	}
	session_add(&session, SEP_EVENT_SWITCH);
	session.request.ring_size = 16 * SEP_MIN_RING_SIZE;
	session.request.max_frames = ONE_OF(32, SEP_MAX_FRAMES);
	rules_plan(&session, ONE_OF(8, 256));
	session.inspect = inspect;
	session_open(&session);
	table = rules_map(&session);
	require(!pthread_create(&scribbler, NULL, scribble_on, NULL));
	session_do(&session, SEP_IOC_START);
	for (int left = STEPS; left--;) {
		pid_t child = fork_seeded();

		if (!child)
			live_briefly();
		remap_code(NULL);
		session_drain(&session);
		await_success(child);
	}
	__atomic_store_n(&over, true, __ATOMIC_RELAXED);
	pthread_join(scribbler, NULL);
	/* Exiting closes the file while it samples. */
	if (one_in(2))
		session_account(&session);
}

static void remap_once(void)
{
	remap_code(NULL);
}

void trial_rules(unsigned int count)
{
	owners_run(count, "frames", remap_once, run_round);
}
