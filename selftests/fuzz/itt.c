// SPDX-License-Identifier: GPL-2.0
/* The memory that a program shares for its ITT calls, between the records of its threads. */
#include <sys/mman.h>
#include <unistd.h>

#include "collect/itt/itt.h"
#include "fuzz/fuzz.h"
#include "report/kinds.h"

enum step { STEP_CALL, STEP_RECORD, STEP_DRAIN, STEP_HEAD, STEP_TEXT, NR_STEPS };

struct run {
	struct itt_shared *shared;
	struct recorder *recorder;
	struct itt *itt;
	uint64_t time;
};

static uint32_t take_number(struct bytes *input)
{
	return (uint32_t)bytes_leb(input, false);
}

static void add_call(struct run *run, struct bytes *input)
{
	uint32_t ring = take_number(input) % ITT_RINGS;
	struct itt_call *call =
		&run->shared->calls[ring][run->shared->rings[ring].head++ % ITT_RING_CALLS];

	call->time = run->time + bytes_leb(input, true);
	call->op = take_number(input);
	call->pid = take_number(input);
	call->tid = take_number(input);
	call->domain = take_number(input);
	call->name = take_number(input);
	call->id = bytes_leb(input, true);
}

static void add_record(struct run *run, struct bytes *input)
{
	static const uint16_t types[] = {
		SEP_RECORD_SAMPLE, SEP_RECORD_FORK, SEP_RECORD_EXEC, SEP_RECORD_EXIT,
		SEP_RECORD_RUN,
	};
	uint32_t kind = take_number(input);
	struct sep_task task = { .head = { .size = sizeof(task), .time = run->time } };
	struct sep_sample sample = { .event = kind / ARRAY_SIZE(types) % 2 };

	task.head.type = types[kind % ARRAY_SIZE(types)];
	task.head.pid = take_number(input);
	task.head.tid = take_number(input);
	sample.head = task.head;
	sample.head.size = sizeof(sample);
	itt_begin_drain(run->itt);
	itt_add(run->itt, 0, task.head.type == SEP_RECORD_SAMPLE ? &sample.head : &task.head);
}

static void drain(struct run *run)
{
	struct error err;

	itt_begin_drain(run->itt);
	itt_end_drain(run->itt, run->time);
	itt_flush(run->itt);
	if (recorder_flush(run->recorder, run->time, &err))
		abort();
}

static void take_step(struct run *run, struct bytes *input)
{
	uint32_t step = take_number(input), where;

	run->time += (uint64_t)(step / NR_STEPS % 256) * NSEC_PER_MSEC + 1000;
	switch (step % NR_STEPS) {
	case STEP_CALL:
		add_call(run, input);
		break;
	case STEP_RECORD:
		add_record(run, input);
		break;
	case STEP_DRAIN:
		drain(run);
		break;
	case STEP_HEAD:
		where = take_number(input) % ITT_RINGS;
		run->shared->rings[where].head = take_number(input);
		break;
	default:
		where = take_number(input) % ITT_NAME_BYTES;
		run->shared->texts[where] = (char)take_number(input);
	}
}

/* Whatever the program does, the file must be valid. */
static bool has_tasks(int fd)
{
	struct error err;
	struct view view = { .profile = profile_open(fd, "input", &err), .out = stderr };
	bool found;

	assert(view.profile);
	found = view.profile->task_times.count;
	if (report_write(report_find_kind("tasks", &err), &view, &err))
		abort();
	profile_free(view.profile);
	return found;
}

/* The first byte says whether context switches are recorded too. */
bool fuzz_itt(struct bytes input)
{
	static const struct recorder_event events[] = {
		{ "cpu-clock", .event = { .kind = SEP_EVENT_CLOCK, .period = 1000 } },
		{ "wait", .event = { .kind = SEP_EVENT_SWITCH, .period = 1 } },
	};
	bool switches = bytes_number(&input, 1) & 1;
	struct recorder_setup setup = { .start_time = 1, .events = events, .run.target_pid = 1,
					.nr_events = 1 + switches };
	int __autoclose fd = fuzz_file((struct bytes){});
	struct run run = { .time = 1 };
	struct recorder_end end = {};
	struct error err;

	run.shared = mmap(NULL, sizeof(*run.shared), PROT_READ | PROT_WRITE,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	run.recorder = recorder_open(fd, &setup, &err);
	assert(run.shared != MAP_FAILED && run.recorder);
	madvise(run.shared, sizeof(*run.shared), MADV_NOHUGEPAGE);
	run.itt = itt_new(run.shared, run.recorder, run.time, true);
	while (input.left)
		take_step(&run, &input);
	drain(&run);
	itt_finish(run.itt);
	end.time = run.time;
	if (recorder_finish(run.recorder, &end, &err))
		abort();
	itt_free(run.itt);
	recorder_free(run.recorder);
	munmap(run.shared, sizeof(*run.shared));
	return has_tasks(fd);
}
