// SPDX-License-Identifier: GPL-2.0
#include "collect/intake.h"

#include <fcntl.h>
#include <time.h>
#include <unistd.h>

#include "collect/drain.h"
#include "collect/roster.h"
#include "collect/say.h"
#include "collect/setup.h"

static void record_if_wanted(void *data, unsigned int cpu, const struct sep_record *record)
{
	struct intake *intake = data;

	if (record->type != RECORD_CURRENT && !target_accepts(&intake->target, record))
		return;
	intake->samples += record->type == SEP_RECORD_SAMPLE && !(record->flags & SEP_SAMPLE_IDLE);
	recorder_add(intake->segment.recorder, cpu, record);
	if (intake->roster)
		roster_note(intake->roster, cpu, record);
}

static void take_true(void *resync, unsigned int cpu, const struct sep_record *record)
{
	resync_take(resync, cpu, record);
}

/* Out of line, so that most samples do not pay for its stack frame. */
__attribute__((noinline))
static void take_any(struct intake *intake, unsigned int cpu, const struct sep_record *record)
{
	if (record->type == SEP_RECORD_SAMPLE && !intake->resync.active)
		record_if_wanted(intake, cpu, record);
	else if (record->type == SEP_RECORD_SAMPLE || intake->source->driver_engine)
		resync_take(&intake->resync, cpu, record);
	else
		setid_take(&intake->setid, cpu, record);
}

static inline bool needs_only_the_recorder(const struct intake *intake,
					   const struct sep_record *sample)
{
	return !intake->roster && !intake->resync.active &&
	       target_surely_accepts(&intake->target, sample);
}

static void take(void *data, unsigned int cpu, const struct sep_record *record)
{
	struct intake *intake = data;

	if (record->type != SEP_RECORD_SAMPLE || record->flags & SEP_SAMPLE_IDLE ||
	    !needs_only_the_recorder(intake, record)) {
		take_any(intake, cpu, record);
		return;
	}
	intake->samples++;
	recorder_add(intake->segment.recorder, cpu, record);
}

static size_t take_streak(void *data, unsigned int cpu, const struct streak *streak)
{
	struct intake *intake = data;
	size_t count;

	if (!needs_only_the_recorder(intake, &streak->samples->head))
		return 0;
	count = recorder_add_streak(intake->segment.recorder, cpu, streak);
	intake->samples += count;
	return count;
}

static void drain_until(void *data, uint64_t until)
{
	struct intake *intake = data;

	intake->source->ops->sync(intake->source, intake->must_check);
	intake->must_check = false;
	drain(intake->source, until, &(struct sink){ take, take_streak, intake });
	setid_expire(&intake->setid, until);
}

static uint64_t cpu_time(void)
{
	struct timespec time = {};

	clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
	return (uint64_t)time.tv_sec * NSEC_PER_SEC + (uint64_t)time.tv_nsec;
}

int intake_prepare(struct intake *intake, const struct request *request, struct source *source,
		   pid_t launcher, struct error *err)
{
	*intake = (struct intake){
		.request = request,
		.source = source,
		.setid = { .sink = take_true, .data = &intake->resync },
		.resync = { .source = source, .segment = &intake->segment, .sink = record_if_wanted,
			    .drain = drain_until, .data = intake },
	};
	intake->target.cgroup = source->cgroup;
	for (size_t i = 0; source->all_tasks && i < source->targets.count; i++)
		target_follow(&intake->target, source->targets.items[i]);
	if (source->targets.count && !source->needs_snapshots)
		intake->target.launcher = (uint32_t)launcher;
	return resync_prepare(&intake->resync, err);
}

static void pass_notices(struct intake *intake)
{
	const struct source *source = intake->source;

	for (; intake->nr_notices < source->nr_notices; intake->nr_notices++) {
		const char *code = source->notices[intake->nr_notices].code;
		const char *text = source->notices[intake->nr_notices].text;

		recorder_notice(intake->segment.recorder, code, text);
		say("%s", text);
	}
}

static int open_segment(const struct intake *intake, struct segment *segment, int file,
			uint64_t time, struct error *err)
{
	int fd = file < 0 ? segment_memory(err) : fcntl(file, F_DUPFD_CLOEXEC, 0);

	if (fd < 0)
		return file < 0 ? -1 : error_set(err, STATUS_FAILED,
						 "cannot write the result file: too many open files. Raise 'ulimit -n'.");
	*segment = (struct segment){
		setup_recorder(fd, intake->source, intake->request, time, err),
		fd, time, time
	};
	if (segment->recorder)
		return 0;
	close(fd);
	return -1;
}

int intake_open(struct intake *intake, int fd, uint64_t start_time, struct error *err)
{
	intake->cpu_time_before = cpu_time();
	if (open_segment(intake, &intake->segment, fd, start_time, err))
		return -1;
	if (fd < 0)
		intake->roster = roster_new(&intake->source->events);
	resync_open(&intake->resync);
	pass_notices(intake);
	return 0;
}

static uint64_t sync_and_drain(struct intake *intake, bool check)
{
	uint64_t until;

	intake->must_check = check;
	if (resync_drain(&intake->resync, check, &until, &intake->error))
		intake->failed = true;
	pass_notices(intake);
	return until;
}

void intake_drain(struct intake *intake)
{
	sync_and_drain(intake, false);
}

uint64_t intake_due(const struct intake *intake)
{
	return resync_due(&intake->resync);
}

void intake_moment(struct intake *intake, enum recorder_moment moment, uint64_t time,
		   const char *text)
{
	if (moment != RECORDER_MARK)
		intake->paused = moment == RECORDER_PAUSE;
	if (moment == RECORDER_PAUSE && intake->roster)
		roster_forget_waits(intake->roster);
	recorder_moment(intake->segment.recorder, moment, time, text);
}

static void pass_totals(struct intake *intake)
{
	struct source *source = intake->source;
	struct recorder_totals totals;
	uint64_t ours = cpu_time() - intake->cpu_time_before;

	intake->lost_samples = 0;
	for (unsigned int stream = 0; stream < source->nr_streams; stream++) {
		if (!source->ops->totals(source, stream, &totals))
			continue;
		totals.collector_ns = ours;
		ours = 0;
		recorder_totals(intake->segment.recorder, stream, &totals);
		intake->lost_samples += totals.lost_samples;
	}
}

void intake_read_counts(struct intake *intake)
{
	uint64_t time = sync_and_drain(intake, true);

	pass_totals(intake);
	recorder_reading(intake->segment.recorder, time);
}

int intake_flush(struct intake *intake, struct error *err)
{
	uint64_t time = sync_and_drain(intake, true);

	pass_totals(intake);
	if (intake->failed) {
		*err = intake->error;
		return -1;
	}
	intake->segment.end = time;
	return recorder_flush(intake->segment.recorder, time, err);
}

static void retake(void *recorder, unsigned int cpu, const struct sep_record *record)
{
	recorder_add(recorder, cpu, record);
}

int intake_rotate(struct intake *intake, struct segment *old, struct error *err)
{
	const struct source *source = intake->source;
	struct segment next;

	if (intake_flush(intake, err) || open_segment(intake, &next, -1, intake->segment.end, err))
		return -1;
	*old = intake->segment;
	intake->segment = next;
	roster_replay(intake->roster, next.start, retake, next.recorder);
	recorder_inherit(next.recorder, old->recorder);
	for (unsigned int i = 0; i < intake->nr_notices; i++)
		recorder_notice(next.recorder, source->notices[i].code, source->notices[i].text);
	if (intake->paused)
		intake_moment(intake, RECORDER_PAUSE, next.start, "");
	pass_totals(intake);
	return recorder_flush(next.recorder, next.start, err);
}

void intake_close(struct intake *intake, uint64_t time)
{
	sync_and_drain(intake, true);
	setid_expire(&intake->setid, UINT64_MAX);
	pass_totals(intake);
	intake->segment.end = time;
}

int intake_finish(const struct intake *intake, const struct segment *segment, const char *cause,
		  bool running, struct error *err)
{
	struct recorder_end end = { segment->end, cause, target_is_filtered(&intake->target) };

	end.counts_estimated |= running && !intake->request->counting;
	return recorder_finish(segment->recorder, &end, err);
}

void intake_free(struct intake *intake)
{
	segment_close(&intake->segment);
	roster_free(intake->roster);
	target_free(&intake->target);
	resync_free(&intake->resync);
	free(intake->setid.execs.items);
}
