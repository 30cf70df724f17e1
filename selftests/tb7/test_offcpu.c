// SPDX-License-Identifier: GPL-2.0
/* Runs and waits, from a made-up scheduler whose own books are the answer. */
#include "lib/harness.h"
#include "tb7/recording.h"

#define PID		100
#define NR_THREADS	6
#define WAIT		1
#define RUN		2
#define STEPS		3000

struct books {
	uint64_t ran, blocked, queued, lived, woken_by_first;
};

struct world {
	struct recording r;
	uint64_t seed;
	unsigned int loss;	/* of 100 records of switches and wakes */
	enum { UNBORN, RUNNING, BLOCKED, QUEUED, DEAD } states[NR_THREADS];
	struct books truth[NR_THREADS], found[NR_THREADS];
	const struct profile *profile;
};

static void deliver(struct world *world, struct sep_record *record, size_t size)
{
	record->size = (uint32_t)size;
	record->time = world->r.now;
	if (random_below(&world->seed, 100) >= world->loss)
		recorder_add(world->r.recorder, 0, record);
}

static void leave(struct world *world, unsigned int thread, bool preempted)
{
	struct sep_sample sample = {
		.head = { SEP_RECORD_SAMPLE, .pid = PID, .tid = PID + thread },
		.ip = KERNEL_TEXT,
		.event = WAIT,
	};

	sample.head.flags = SEP_SAMPLE_KERNEL | (preempted ? SEP_SAMPLE_PREEMPTED : 0);
	deliver(world, &sample.head, sizeof(sample));
	world->states[thread] = preempted ? QUEUED : BLOCKED;
}

static void step(struct world *world, unsigned int thread, uint64_t dice)
{
	uint32_t tid = PID + thread;
	struct sep_task task = TASK(WAKE, PID, tid, .parent_tid = dice % 2 ? PID : 0);

	switch (world->states[thread]) {
	case UNBORN:
		add_task(&world->r, TASK(FORK, PID, tid, .parent_pid = PID, .parent_tid = PID));
		world->states[thread] = QUEUED;
		break;
	case RUNNING:
		if (dice || !thread) {
			leave(world, thread, dice % 3 == 0);
			break;
		}
		add_task(&world->r, TASK(EXIT, PID, tid));
		leave(world, thread, false);
		world->states[thread] = DEAD;
		break;
	case BLOCKED:
		deliver(world, &task.head, sizeof(task));
		world->truth[thread].woken_by_first += dice % 2;
		world->states[thread] = QUEUED;
		break;
	case QUEUED:
		task.head.type = SEP_RECORD_RUN;
		deliver(world, &task.head, sizeof(task.head));
		world->states[thread] = RUNNING;
		break;
	case DEAD:
		break;
	}
}

static void pass_time(struct world *world)
{
	uint64_t time = 1 + random_below(&world->seed, 50000);

	world->r.now += time;
	for (int i = 0; i < NR_THREADS; i++) {
		world->truth[i].ran += world->states[i] == RUNNING ? time : 0;
		world->truth[i].blocked += world->states[i] == BLOCKED ? time : 0;
		world->truth[i].queued += world->states[i] == QUEUED ? time : 0;
		world->truth[i].lived += world->states[i] % DEAD ? time : 0;
	}
}

static struct books *books_of(struct world *world, uint64_t row)
{
	return &world->found[world->profile->threads.items[row].tid - PID];
}

static void read_stretches(void *context, const struct tb7_sample *samples, size_t count)
{
	for (const struct tb7_sample *sample = samples; sample < samples + count; sample++) {
		struct books *books = books_of(context, sample->thread);

		if (sample->event == RUN) {
			books->ran += sample->weight;
			continue;
		}
		books->blocked += sample->weight - sample->detail;
		books->queued += sample->detail;
		books->woken_by_first += sample->link &&
					 books_of(context, sample->link) ==
					 ((struct world *)context)->found;
	}
}

static void live(struct world *world)
{
	static const struct recorder_event events[] = {
		{ "cpu-clock", .event = { SEP_EVENT_CLOCK, SEP_EVENT_USER, .period = 100000 } },
		{ "wait", .event = { SEP_EVENT_SWITCH, SEP_EVENT_KERNEL, .period = 1 } },
	};
	struct recorder_setup setup = usual_setup();
	struct profile *profile;

	setup.events = events;
	setup.run.target_pid = PID;
	begin_with(&world->r, setup);
	add_task(&world->r, TASK(NAME, PID, PID, .comm = "first"));
	world->states[0] = RUNNING;
	for (int i = 0; i < STEPS; i++) {
		unsigned int thread = (unsigned int)random_below(&world->seed, NR_THREADS);

		pass_time(world);
		step(world, thread, random_below(&world->seed, 300));
	}
	pass_time(world);
	finish(&world->r);

	profile = profile_open(world->r.fd, "waits", &world->r.err);
	must(profile, &world->r.err);
	world->profile = profile;
	must(!profile_each_sample(profile, read_stretches, world, &world->r.err), &world->r.err);
	for (size_t i = 0; i < profile->lifetimes.count; i++) {
		const struct tb7_lifetime *life = &profile->lifetimes.items[i];

		if (life->thread)
			books_of(world, life->thread)->lived += life->end - life->start;
	}
	profile_free(profile);
	discard(&world->r);
}

TEST(every_nanosecond_is_in_its_place)
{
	for (uint64_t seed = 1; seed <= 8; seed++) {
		struct world world = { .seed = seed };

		live(&world);
		for (int i = 0; i < NR_THREADS; i++) {
			ASSERT_EQ(world.truth[i].ran, world.found[i].ran);
			ASSERT_EQ(world.truth[i].blocked, world.found[i].blocked);
			ASSERT_EQ(world.truth[i].queued, world.found[i].queued);
			ASSERT_EQ(world.truth[i].lived, world.found[i].lived);
			ASSERT_EQ(world.truth[i].woken_by_first, world.found[i].woken_by_first);
		}
	}
}

TEST(lives_add_up_though_records_are_lost)
{
	for (uint64_t seed = 1; seed <= 8; seed++) {
		struct world world = { .seed = seed, .loss = 30 };

		live(&world);
		for (int i = 0; i < NR_THREADS; i++) {
			const struct books *found = &world.found[i];

			ASSERT_EQ(world.truth[i].lived, found->lived);
			ASSERT_EQ(found->lived, found->ran + found->blocked + found->queued);
		}
	}
}

TEST_HARNESS_MAIN
