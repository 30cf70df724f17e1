// SPDX-License-Identifier: GPL-2.0
/*
 * Seeded processes fork, execute, map and exit, also while a snapshot reads them, and records of
 * that get lost. Every sample must have its true names or none, and all of them between losses.
 */
#include <errno.h>

#include "collect/pipeline.h"
#include "lib/harness.h"
#include "profile/profile.h"
#include "source/perf/synthesize.h"

#define NR_PROCESSES	8
#define UNLISTED	(NR_PROCESSES - 1)	/* it lives for ever */
#define FIRST_PID	100
#define NR_PAGES	1000
#define PAGE		4096
#define NR_ROUNDS	80
#define EPOCH		NSEC_PER_SEC
#define STEP_NS		UINT64_C(20000)

union record {
	struct sep_record head;
	struct sep_task task;
	struct sep_sample sample;
	struct sep_map map;
	char room[96];
};

struct program {
	unsigned int number;		/* 0: there is no such process */
	unsigned int files[NR_PAGES];	/* 0: nothing is mapped. No file is mapped twice */
};

struct truth {
	uint64_t address;
	unsigned int program, file;
	bool is_due;			/* it has no excuse to be unknown */
};

static struct machine {
	struct source source;
	struct program programs[NR_PROCESSES];
	unsigned int serial;
	uint64_t now;
	bool losing;			/* until the next drain has emptied the ring */
	bool silent;			/* it has no records of tasks or mappings at all */
	bool calm;
	unsigned int loss_rate;		/* of 1000 steps */
	size_t next;

	ARRAY(union record) ring;
	ARRAY(struct truth) truths;	/* by step of time */
	size_t nr_samples, nr_checked, nr_named;
} machine;

uint64_t __wrap_monotonic_ns(void)
{
	*array_push(&machine.truths) = (struct truth){};
	machine.now = EPOCH + (machine.truths.count - 1) * STEP_NS;
	return machine.now;
}

pid_t __wrap_getpgid(pid_t pid)
{
	errno = ESRCH;
	return machine.programs[pid - FIRST_PID].number ? pid : -1;
}

static unsigned int below(unsigned int limit)
{
	return (unsigned int)random() % limit;
}

static union record bare(uint16_t type, size_t size, unsigned int process)
{
	uint32_t pid = FIRST_PID + process;
	union record record = { .room = {} };

	record.head = (struct sep_record){ type, 0, (uint32_t)size, __wrap_monotonic_ns(), pid,
					   pid };
	return record;
}

static union record task(uint16_t type, unsigned int process)
{
	union record record = bare(type, sizeof(record.task), process);

	snprintf(record.task.comm, SEP_COMM_LEN, "%u", machine.programs[process].number);
	return record;
}

static union record map(unsigned int process, unsigned int page, unsigned int count)
{
	union record record = bare(SEP_RECORD_MAP, sizeof(record), process);

	record.map.start = (uint64_t)(1 + page) * PAGE;
	record.map.length = (uint64_t)count * PAGE;
	record.map.inode = machine.programs[process].files[page];
	record.map.offset = record.map.start + record.map.inode * PAGE;
	snprintf(record.room + sizeof(record.map), 16, "/%llu", record.map.inode);
	return record;
}

static void report(union record record)
{
	if (!machine.losing && !machine.silent)
		*array_push(&machine.ring) = record;
}

static void take_sample(unsigned int process)
{
	const struct program *program = &machine.programs[process];
	unsigned int page = below(NR_PAGES);
	union record record;

	if (!program->files[page])
		return;
	record = bare(SEP_RECORD_SAMPLE, sizeof(record.sample), process);
	record.sample.ip = (uint64_t)(1 + page) * PAGE;
	*array_push(&machine.ring) = record;
	machine.truths.items[machine.truths.count - 1] =
		(struct truth){ record.sample.ip, program->number, program->files[page],
				machine.calm };
	machine.nr_samples++;
}

static void map_some(unsigned int process)
{
	unsigned int count = 1 + below(below(100) ? 3 : NR_PAGES / 2);
	unsigned int page = below(NR_PAGES - count);

	machine.serial++;
	for (unsigned int i = 0; i < count; i++)
		machine.programs[process].files[page + i] = machine.serial;
	report(map(process, page, count));
}

/* A pid is used again and again, by a child that takes a name of its own. */
static void fork_from(unsigned int parent, unsigned int process)
{
	union record record;

	machine.programs[process] = machine.programs[parent];
	machine.programs[process].number = ++machine.serial;
	record = task(SEP_RECORD_FORK, process);
	record.task.parent_pid = FIRST_PID + parent;
	record.task.parent_tid = FIRST_PID + parent;
	report(record);
}

static void step(void)
{
	unsigned int process = below(NR_PROCESSES), parent = below(NR_PROCESSES);
	struct program *program = &machine.programs[process];
	unsigned int dice = below(1000);

	if (!machine.calm && !machine.losing && below(1000) < machine.loss_rate) {
		union record record = bare(SEP_RECORD_LOST, sizeof(record.head), 0);

		record.head.pid = 0;
		*array_push(&machine.ring) = record;
		machine.losing = true;
	}
	if (dice >= 400) {
		if (program->number)
			take_sample(process);
	} else if (!program->number) {
		if (machine.programs[parent].number)
			fork_from(parent, process);
	} else if (dice < 2) {
		*program = (struct program){ .number = ++machine.serial };
		report(task(SEP_RECORD_EXEC, process));
	} else if (dice < 6 && process != UNLISTED) {
		report(task(SEP_RECORD_EXIT, process));
		program->number = 0;
	} else {
		map_some(process);
	}
}

static void run(unsigned int steps)
{
	while (steps--)
		step();
}

/* The machine goes on between the lines of /proc. The driver holds each process's lock. */
static void read_process(unsigned int process, record_sink_t *sink, void *data)
{
	const struct program *program = &machine.programs[process];
	unsigned int number = program->number;
	bool has_begun = machine.ring.count;
	union record record = task(SEP_RECORD_NAME, process);

	if (!number)
		return;
	sink(data, 0, &record.head);
	for (unsigned int page = 0, end; page < NR_PAGES && program->number == number; page = end) {
		for (end = page; end < NR_PAGES && program->files[end] == program->files[page];)
			end++;
		if (!program->files[page])
			continue;
		record = map(process, page, end - page);
		if (has_begun && !machine.silent && !below(20))
			run(10);
		record.head.time = __wrap_monotonic_ns();
		sink(data, 0, &record.head);
	}
	if (has_begun)
		run(10);
}

void __wrap_synthesize_process(pid_t pid, enum synthesize_maps maps, record_sink_t *sink,
			       void *data)
{
	(void)maps;
	read_process((unsigned int)pid - FIRST_PID, sink, data);
}

/* As without the driver, the source may cease to list a process. */
static int read_machine(struct source *source, record_sink_t *sink, void *data, struct error *err)
{
	unsigned int listed = source->needs_snapshots || !machine.ring.count ? NR_PROCESSES :
									       UNLISTED;

	(void)err;
	for (unsigned int process = 0; process < listed; process++)
		read_process(process, sink, data);
	return 0;
}

static void sync_machine(struct source *source, bool check)
{
	(void)source;
	(void)check;
}

static const struct sep_record *next_record(struct source *source, unsigned int stream,
					    uint64_t until)
{
	(void)source;
	(void)stream;
	if (machine.next == machine.ring.count) {
		machine.losing = false;
		return NULL;
	}
	if (machine.ring.items[machine.next].head.time <= until)
		return &machine.ring.items[machine.next++].head;
	/* A loss that has been handed over ends with this drain. */
	for (size_t i = machine.next; i < machine.ring.count; i++) {
		if (machine.ring.items[i].head.type == SEP_RECORD_LOST)
			return NULL;
	}
	machine.losing = false;
	return NULL;
}

static bool no_totals(struct source *source, unsigned int stream, struct recorder_totals *totals)
{
	(void)source;
	(void)stream;
	(void)totals;
	return false;
}

static bool is_right(const char *name, unsigned int number, bool is_due)
{
	return name && name[0] ? strtoul(name + (name[0] == '/'), NULL, 10) == number : !is_due;
}

static void check_samples(void *context, const struct tb7_sample *samples, size_t count)
{
	const struct profile *profile = context;

	for (const struct tb7_sample *sample = samples; sample < samples + count; sample++) {
		const struct profile_thread *thread = &profile->threads.items[sample->thread];
		const struct profile_location *location =
			&profile->locations.items[sample->location];
		const char *process = profile->processes.items[thread->process].name;
		const struct tb7_module *module = &profile->modules.items[location->module];
		const char *path = location->module ? module->path : "";
		size_t at = (sample->time * profile->run.tick - EPOCH) / STEP_NS;
		struct truth truth = machine.truths.items[at];

		if (!is_right(path, truth.file, truth.is_due) ||
		    !is_right(thread->name, truth.program, truth.is_due) ||
		    !is_right(process, truth.program, truth.is_due))
			ksft_exit_fail_msg("step %zu: program %u in file %u: '%s', '%s' in '%s'\n",
					   at, truth.program, truth.file, process, thread->name,
					   path);
		if (profile_address(profile, thread->process, (uint32_t)sample->location) !=
		    truth.address)
			ksft_exit_fail_msg("step %zu has another address\n", at);
		machine.nr_checked++;
		machine.nr_named += location->module != 0;
	}
}

static void check_segment(const struct segment *segment)
{
	struct error err;
	struct profile *profile = profile_load(segment->fd, "a segment", &err);

	if (!profile || profile_each_sample(profile, check_samples, profile, &err))
		ksft_exit_fail_msg("%s\n", err.text);
	profile_free(profile);
}

FIXTURE(resync) {
	struct pipeline pipeline;
};

FIXTURE_VARIANT(resync) {
	unsigned int loss_rate;
	bool rotates, silent;
};

FIXTURE_VARIANT_ADD(resync, no_loss) { .rotates = true };
FIXTURE_VARIANT_ADD(resync, losses) { .loss_rate = 2 };
FIXTURE_VARIANT_ADD(resync, losses_in_a_flight_recorder) { .loss_rate = 2, .rotates = true };
FIXTURE_VARIANT_ADD(resync, no_probes) { .silent = true, .rotates = true };

FIXTURE_SETUP(resync)
{
	static const struct source_ops ops = {
		.sync = sync_machine, .next = next_record, .totals = no_totals,
		.snapshot = read_machine,
	};
	static struct request request = { .unnamed = true, .cpus.bits = { 1 } };
	struct error err;

	srandom(1);
	machine = (struct machine){
		.source = { &ops, "timer", .nr_streams = 1, .events.count = 1 },
		.source.events.events = { { "cpu-clock", { SEP_EVENT_CLOCK, .period = 1 } } },
		.source.needs_snapshots = variant->silent,
		.source.needs_polling = variant->silent,
		.programs = { [UNLISTED].number = 1 },
		.serial = 1,
		.silent = variant->silent,
		.loss_rate = variant->loss_rate,
	};
	ASSERT_EQ(pipeline_prepare(&self->pipeline, &request, &machine.source, 0, &err), 0);
	ASSERT_EQ(pipeline_open(&self->pipeline, -1, machine.now, &err), 0);
}

FIXTURE_TEARDOWN(resync)
{
	EXPECT_FALSE(self->pipeline.failed);
	pipeline_free(&self->pipeline);
	free(machine.ring.items);
	free(machine.truths.items);
}

TEST_F(resync, names_are_right_or_unknown)
{
	struct pipeline *pipeline = &self->pipeline;
	struct segment old;
	struct error err;

	for (int round = 0; round < NR_ROUNDS; round++) {
		machine.loss_rate = variant->loss_rate;
		machine.calm = !variant->loss_rate && !variant->silent;
		run(below(2000));
		if (variant->rotates && !below(3)) {
			ASSERT_EQ(pipeline_rotate(pipeline, &old, &err), 0);
			check_segment(&old);
			segment_close(&old);
			run(100);
		}
		machine.loss_rate = 0;
		pipeline_drain(pipeline);
		if (variant->silent)
			continue;
		while (resync_due(&pipeline->resync) != UINT64_MAX)
			pipeline_drain(pipeline);
		machine.calm = true;
		run(300);
	}
	machine.calm = false;
	ASSERT_EQ(pipeline_flush(pipeline, &err), 0);
	check_segment(&pipeline->segment);
	EXPECT_GT(machine.nr_checked, machine.nr_samples * 99 / 100);
	EXPECT_GT(machine.nr_named, machine.nr_checked / 20);
}

TEST_HARNESS_MAIN
