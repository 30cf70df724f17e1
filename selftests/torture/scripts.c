// SPDX-License-Identifier: GPL-2.0
/*
 * The walkers of runtimes follow false layouts, which another thread keeps changing, through a maze
 * of pointers. Half of the owners are unprivileged, and must get nothing of a process of root's,
 * although it has the same key.
 */
#include <pthread.h>
#include <stdio.h>

#include "garbage_rules.h"
#include "owners.h"
#include "records.h"

#define STEPS		6
#define MAZE_WORDS	4096

static struct sep_script_table *table;
static uint64_t *maze;
static bool over;

static uint64_t own_key(void)
{
	unsigned long long fields[29];
	FILE *file = fopen("/proc/self/stat", "re");

	require(file && !fscanf(file, "%*d (%*[^)]) %*c"));
	for (size_t i = 4; i < LENGTH(fields); i++)
		require(fscanf(file, "%llu", &fields[i]) == 1);
	fclose(file);
	return SEP_SCRIPT_KEY(fields[28], fields[26], fields[27]);
}

static uint64_t any_place(void)
{
	return (uintptr_t)&maze[below(MAZE_WORDS)];
}

/* Offsets of any width, addresses that lead on, bounds around our own code, and the kernel's. */
static uint64_t any_word(void)
{
	const uint64_t offsets = ONE_OF(0x3838383838383838, 0x0038003800380038, 0x0000003800000038);

	return ONE_OF(any_place(), any_place(), any_place(), any_place() | 1, any() & offsets,
		      any() & offsets, any() & offsets, (uintptr_t)spin + below(64), below(16), 0,
		      INT64_MAX >> 16, 0xffffffff81000000 + below(1 << 20), any());
}

static void scribble(struct sep_script_program *program)
{
	maze[below(MAZE_WORDS)] = any_word();
	program->heap_layout[below(LENGTH(program->heap_layout))] = any_word();
	program->stack_layout[below(LENGTH(program->stack_layout))] = any_word();
	program->heap_runtime = ONE_OF(SEP_RUNTIME_CPYTHON, SEP_RUNTIME_CPYTHON, 0, any());
	program->stack_runtime = ONE_OF(SEP_RUNTIME_HOTSPOT, SEP_RUNTIME_V8, below(8), any());
	table->wake = one_in(2);
	table->files[below(LENGTH(table->files))] = any();
	table->known[below(LENGTH(table->known))] = any();
}

static void *scribble_on(void *program)
{
	seed(table->reserved0[0]);
	while (!__atomic_load_n(&over, __ATOMIC_RELAXED)) {
		for (int left = 64; left--;)
			scribble(program);
		histogram("words", 64);
		usleep(500);
	}
	return NULL;
}

static void inspect(const struct sep_sample *sample)
{
	const struct sep_scripts *part = scripts_of(sample);

	if (forbidden && sample->head.pid == (uint32_t)forbidden) {
		require(!part);
		histogram("withheld", 1);
	}
	histogram("parts", !!part);
	for (unsigned int i = 0; part && i < part->count; i++)
		histogram("of_runtimes", part->frames[i].runtime > SEP_RUNTIME_GAP);
}

static struct sep_script_program *open_table(const struct session *session)
{
	const struct sep_reserve *request = &session->request;
	uint32_t slot = ONE_OF(0, SEP_SCRIPT_PROGRAMS - 1);
	uint64_t key = own_key();

	table = mmap(NULL, sizeof(*table), PROT_READ | PROT_WRITE, MAP_SHARED, session->fd,
		     (off_t)(request->nr_rings + 1) * request->ring_span);
	require(table != MAP_FAILED);
	for (int way = 0; way < SEP_SCRIPT_WAYS; way++)
		table->keys[SEP_SCRIPT_BUCKET(key)][way] =
			ONE_OF(key + 1, key - SEP_SCRIPT_PROGRAMS);
	table->keys[SEP_SCRIPT_BUCKET(key)][below(SEP_SCRIPT_WAYS)] = key - slot;
	table->reserved0[0] = any();
	table->count = any() | 1;
	for (int left = MAZE_WORDS; left--;)
		scribble(&table->programs[slot]);
	return &table->programs[slot];
}

static void run_round(enum sep_engine engine)
{
	struct session session;
	pthread_t scribbler;

	session_plan(&session, engine, UNACCOUNTED);
	for (unsigned int i = 0; i < session.request.nr_events; i++)
		session.events[i].period = engine == SEP_ENGINE_TIMER ? 500000 : 50000;
	if (one_in(2))
		session_add(&session, SEP_EVENT_SWITCH);
	session.request.flags |= SEP_RESERVE_SCRIPTS;
	session.request.ring_size = ONE_OF(1, 4, 64) * SEP_MIN_RING_SIZE;
	if (one_in(2))
		rules_plan(&session, ONE_OF(8, 256));
	session.inspect = inspect;
	session_open(&session);
	require(!pthread_create(&scribbler, NULL, scribble_on, open_table(&session)));
	session_do(&session, SEP_IOC_START);
	spin(10000);
	require(!ioctl(session.fd, SEP_IOC_SYNC, &(struct sep_sync){}));
	for (int left = STEPS; left--;) {
		pid_t child = fork_seeded();

		spin(100000);
		if (!child && one_in(2))
			execl("/proc/self/exe", "torture", "exit", NULL);
		if (!child)
			_exit(0);
		session_drain(&session);
		await_success(child);
	}
	__atomic_store_n(&over, true, __ATOMIC_RELAXED);
	pthread_join(scribbler, NULL);
	/* Exiting closes the file while it samples. */
	if (one_in(2))
		session_account(&session);
}

static void spin_briefly(void)
{
	spin(50000);
}

void trial_scripts(unsigned int count)
{
	maze = shared_memory(MAZE_WORDS * sizeof(*maze));
	owners_run(count, "parts", spin_briefly, run_round);
}
