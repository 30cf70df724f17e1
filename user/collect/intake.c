// SPDX-License-Identifier: GPL-2.0
#include "collect/intake.h"

#include "collect/drain.h"
#include "collect/say.h"
#include "collect/setup.h"

static void take(void *data, unsigned int cpu, const struct sep_record *record)
{
	struct intake *intake = data;

	if (!target_accepts(&intake->target, record))
		return;
	intake->samples += record->type == SEP_RECORD_SAMPLE && !(record->flags & SEP_SAMPLE_IDLE);
	recorder_add(intake->recorder, cpu, record);
}

static void hold(void *data, unsigned int cpu, const struct sep_record *record)
{
	struct intake *intake = data;
	size_t words = record->size / sizeof(uint64_t);

	(void)cpu;
	memcpy(array_reserve(&intake->held, words), record, record->size);
	intake->held.count += words;
}

int intake_prepare(struct intake *intake, struct source *source, pid_t target, pid_t launcher,
		   struct error *err)
{
	*intake = (struct intake){ .source = source };
	intake->target.cgroup = source->cgroup;
	if (target && source->all_tasks)
		target_follow(&intake->target, target);
	if (target && !source->needs_snapshots)
		intake->target.launcher = (uint32_t)launcher;
	return source->ops->snapshot(source, hold, intake, err);
}

static void pass_notices(struct intake *intake)
{
	const struct source *source = intake->source;

	for (; intake->nr_notices < source->nr_notices; intake->nr_notices++) {
		const char *text = source->notices[intake->nr_notices].text;

		recorder_notice(intake->recorder, source->notices[intake->nr_notices].code, text);
		say("%s", text);
	}
}

int intake_open(struct intake *intake, int fd, const struct request *request, pid_t target,
		uint64_t start_time, struct error *err)
{
	intake->recorder = setup_recorder(fd, intake->source, request, target, start_time, err);
	if (!intake->recorder)
		return -1;

	for (size_t at = 0; at < intake->held.count;) {
		const struct sep_record *record = (const void *)&intake->held.items[at];

		take(intake, 0, record);
		at += record->size / sizeof(uint64_t);
	}
	free(intake->held.items);
	intake->held.items = NULL;
	pass_notices(intake);
	return 0;
}

static uint64_t sync_and_drain(struct intake *intake, bool check)
{
	uint64_t until = monotonic_ns();

	intake->source->ops->sync(intake->source, check);
	drain(intake->source, until, take, intake);
	pass_notices(intake);
	return until;
}

void intake_drain(struct intake *intake)
{
	sync_and_drain(intake, false);
}

static void pass_totals(struct intake *intake)
{
	struct source *source = intake->source;
	struct recorder_totals totals;
	uint64_t lost_tasks = 0;

	intake->lost_samples = 0;
	for (unsigned int stream = 0; stream < source->nr_streams; stream++) {
		if (!source->ops->totals(source, stream, &totals))
			continue;
		recorder_totals(intake->recorder, stream, &totals);
		intake->lost_samples += totals.lost_samples;
		lost_tasks += totals.lost_tasks;
	}
	source->missed_tasks |= lost_tasks != intake->lost_tasks;
	intake->lost_tasks = lost_tasks;
}

void intake_read_counts(struct intake *intake)
{
	uint64_t time = sync_and_drain(intake, true);

	pass_totals(intake);
	recorder_reading(intake->recorder, time);
}

int intake_flush(struct intake *intake, struct error *err)
{
	uint64_t time = sync_and_drain(intake, true);
	struct source *source = intake->source;

	pass_totals(intake);
	if (source->missed_tasks || source->needs_snapshots) {
		source->missed_tasks = false;
		if (source->ops->snapshot(source, take, intake, err))
			return -1;
	}
	return recorder_flush(intake->recorder, time, err);
}

int intake_finish(struct intake *intake, uint64_t time, const char *cause, struct error *err)
{
	struct recorder_end end = { time, cause, target_is_filtered(&intake->target) };

	sync_and_drain(intake, true);
	pass_totals(intake);
	return recorder_finish(intake->recorder, &end, err);
}

void intake_free(struct intake *intake)
{
	if (intake->recorder)
		recorder_free(intake->recorder);
	target_free(&intake->target);
	free(intake->held.items);
}
