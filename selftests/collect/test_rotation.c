// SPDX-License-Identifier: GPL-2.0
/* Seeded lives of processes, recorded in one piece and in many segments, must read the same. */
#include <inttypes.h>
#include <unistd.h>

#include "collect/pipeline.h"
#include "lib/harness.h"
#include "merge/merge.h"

#define NR_TASKS	12
#define NR_SEGMENTS	100
#define PAGE		4096

struct script {
	struct source source;
	struct { uint32_t pid, tid; } tasks[NR_TASKS];	/* a pid of 0: none */
	unsigned int serial;
	uint64_t lost;
	bool pending;
	union {
		struct sep_record head;
		struct sep_task task;
		struct sep_sample sample;
		struct sep_map map;
		char room[128];
	};
};

/* The made-up processes exist, as far as the recorder can tell. */
pid_t getpgid(pid_t pid)
{
	return pid;
}

static unsigned int below(unsigned int limit)
{
	return (unsigned int)random() % limit;
}

static void begin_record(struct script *script, uint16_t type, size_t size, unsigned int task)
{
	/* Samples have times in microseconds, and real tasks take longer than one to begin. */
	for (uint64_t until = monotonic_ns() + 2000; monotonic_ns() < until;)
		;
	memset(script->room, 0, sizeof(script->room));
	script->head = (struct sep_record){ type, 0, (uint32_t)size, monotonic_ns(),
					    script->tasks[task].pid, script->tasks[task].tid };
	if (size == sizeof(script->task))
		snprintf(script->task.comm, SEP_COMM_LEN, "t%u", ++script->serial);
	script->pending = true;
}

static void end_others(struct script *script, uint32_t pid, uint32_t spared)
{
	for (int i = 0; i < NR_TASKS; i++)
		if (script->tasks[i].pid == pid && script->tasks[i].tid != spared)
			script->tasks[i].pid = 0;
}

/* A slot's id is used again and again. */
static void act(struct script *script)
{
	unsigned int task = below(NR_TASKS), parent = below(NR_TASKS), dice = below(100);
	uint32_t pid = script->tasks[task].pid, tid = 100 + task;

	if (!pid) {
		bool thread = script->tasks[parent].pid && below(2);

		script->tasks[task].pid = thread ? script->tasks[parent].pid : tid;
		script->tasks[task].tid = tid;
		begin_record(script, SEP_RECORD_FORK, sizeof(script->task), task);
		script->task.parent_pid = script->tasks[parent].pid * (parent != task);
		script->task.parent_tid = script->tasks[parent].tid;
	} else if (dice < 2 && pid == tid) {
		begin_record(script, SEP_RECORD_EXEC, sizeof(script->task), task);
		end_others(script, pid, tid);
	} else if (dice < 4) {
		begin_record(script, SEP_RECORD_EXIT, sizeof(script->task), task);
		script->head.flags = pid == tid ? SEP_TASK_LAST : 0;
		script->tasks[task].pid = 0;
		if (pid == tid)
			end_others(script, pid, 0);
	} else if (dice < 9) {
		begin_record(script, SEP_RECORD_NAME, sizeof(script->task), task);
	} else if (dice < 30) {
		begin_record(script, SEP_RECORD_MAP, sizeof(script->room), task);
		script->map.start = (uint64_t)(1 + below(8)) * PAGE;
		script->map.length = (uint64_t)(1 + below(4)) * PAGE;
		snprintf(script->map.path, 32, "/absent/%u", below(50));
	} else {
		begin_record(script, SEP_RECORD_SAMPLE, sizeof(script->sample), task);
		script->sample.ip = PAGE + below(10 * PAGE);
		script->lost += dice == 99;
	}
}

static void sync_script(struct source *source, bool check)
{
	(void)source;
	(void)check;
}

static const struct sep_record *next_record(struct source *source, unsigned int stream,
					    uint64_t until)
{
	struct script *script = (struct script *)source;
	bool due = script->pending && script->head.time <= until;

	(void)stream;
	script->pending &= !due;
	return due ? &script->head : NULL;
}

static bool give_totals(struct source *source, unsigned int stream, struct recorder_totals *totals)
{
	(void)stream;
	*totals = (struct recorder_totals){ .row.lost_samples = ((struct script *)source)->lost };
	return true;
}

static int give_nothing(struct source *source, record_sink_t *sink, void *data, struct error *err)
{
	(void)source;
	(void)sink;
	(void)data;
	(void)err;
	return 0;
}

struct listing {
	struct profile *profile;
	FILE *out;
	uint64_t from;
	uint32_t numbers[2][1 << 14], count;	/* of processes and threads, as they appear */
};

static uint32_t number_of(struct listing *listing, int kind, uint32_t row)
{
	uint32_t *number = &listing->numbers[kind][row];

	*number = *number ?: ++listing->count;
	return *number;
}

static void list_samples(void *context, const struct tb7_sample *samples, size_t count)
{
	struct listing *listing = context;
	const struct profile *profile = listing->profile;

	for (const struct tb7_sample *sample = samples; sample < samples + count; sample++) {
		const struct profile_thread *thread = &profile->threads.items[sample->thread];
		const struct profile_location *location =
			&profile->locations.items[sample->location];
		const struct tb7_process *process = &profile->processes.items[thread->process];

		if (sample->time * profile->run.tick < listing->from)
			continue;
		fprintf(listing->out, "%" PRIu64 " %" PRIu64 "/%u %s %s+%" PRIx64 " %" PRIx64,
			sample->time, process->pid, thread->tid, thread->name,
			profile->modules.items[location->module].path, location->offset,
			profile_address(profile, thread->process, (uint32_t)sample->location));
		fprintf(listing->out, " %u", number_of(listing, 0, thread->process));
		fprintf(listing->out, " %u\n", number_of(listing, 1, thread->first));
	}
}

/* A line for each sample, and the number lost. */
static char *listing_of(int fd, uint64_t from, uint64_t *lost)
{
	static struct listing listing;
	struct error err;
	char *text;
	size_t size;

	listing = (struct listing){ profile_load(fd, "a file", &err), open_memstream(&text, &size),
				    .from = from };
	if (!listing.profile || profile_each_sample(listing.profile, list_samples, &listing, &err))
		ksft_exit_fail_msg("%s\n", err.text);
	fclose(listing.out);
	*lost = listing.profile->cpus.items[0].totals.lost_samples;
	profile_free(listing.profile);
	return text;
}

static void expect_same_samples(const struct pipeline *whole, const struct pipeline *pieces,
				const struct segment *previous, uint64_t lost_before)
{
	struct merge_boundary joint = pipeline_joint(pieces, previous->start);
	struct error err;
	struct profile *profiles[] = { profile_load(previous->fd, "a segment", &err),
				       profile_load(pieces->segment.fd, "a segment", &err) };
	int out = segment_memory(&err);
	uint64_t lost, all_lost;
	char *expected, *joined;

	if (merge_segments(profiles, ARRAY_SIZE(profiles), &joint, out, &err))
		ksft_exit_fail_msg("%s\n", err.text);
	expected = listing_of(whole->segment.fd, joint.from, &all_lost);
	joined = listing_of(out, 0, &lost);
	if (!*joined || lost != all_lost - lost_before)
		ksft_exit_fail_msg("no samples, or the wrong number lost\n");
	for (char *a = expected, *b = joined; a || b;) {
		const char *one = strsep(&a, "\n") ?: "the end", *other = strsep(&b, "\n") ?: "";

		if (strcmp(one, other) != 0)
			ksft_exit_fail_msg("'%s' became '%s'\n", one, other);
	}
	profile_free(profiles[0]);
	profile_free(profiles[1]);
	free(expected);
	free(joined);
	close(out);
}

TEST(segments_have_the_same_samples)
{
	static const struct source_ops ops = {
		.sync = sync_script, .next = next_record, .totals = give_totals,
		.snapshot = give_nothing,
	};
	static struct request request = { .unnamed = true, .cpus.bits = { 1 } };
	static struct script script = {
		.source = { &ops, "timer", .nr_streams = 1, .events.count = 1 },
		.source.has_false_exits = true,
		.source.events.events = { { "cpu-clock", { SEP_EVENT_CLOCK, .period = 1 } } },
	};
	uint64_t lost_before[NR_SEGMENTS];
	struct segment previous = {};
	struct pipeline whole, pieces;
	struct error err;

	srandom(1);
	ASSERT_EQ(pipeline_prepare(&whole, &request, &script.source, 0, &err), 0);
	ASSERT_EQ(pipeline_prepare(&pieces, &request, &script.source, 0, &err), 0);
	ASSERT_EQ(pipeline_open(&whole, -1, monotonic_ns(), &err), 0);
	ASSERT_EQ(pipeline_open(&pieces, -1, whole.segment.start, &err), 0);
	for (int i = 0; i < NR_SEGMENTS; i++) {
		lost_before[i] = script.lost;
		usleep(10);
		for (unsigned int left = below(4) ? 400 : 20; left; left--) {
			act(&script);
			pipeline_drain(&whole);
			script.pending = true;
			pipeline_drain(&pieces);
		}
		ASSERT_EQ(pipeline_flush(&whole, &err) || pipeline_flush(&pieces, &err), 0);
		if (i)
			expect_same_samples(&whole, &pieces, &previous, lost_before[i - 1]);
		segment_close(&previous);
		ASSERT_EQ(pipeline_rotate(&pieces, &previous, &err), 0);
	}
}

TEST_HARNESS_MAIN
