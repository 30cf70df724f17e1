// SPDX-License-Identifier: GPL-2.0
/* Seeded records in the driver's rings give the same samples, taken in streaks or one by one. */
#include "bench/feed/device.h"
#include "collect/driver.h"
#include "collect/intake.h"
#include "lib/harness.h"
#include "profile/profile.h"

#define NR_RINGS	3
#define NR_RECORDS	150000
#define FIRST_PID	((pid_t)PID_LIMIT - 10)
#define PAGE		4096

static const struct source_ops *driver_ops;
static uint64_t in_streaks;

static unsigned int below(unsigned int limit)
{
	return (unsigned int)random() % limit;
}

static void put_record(unsigned int cpu, uint32_t pid, uint32_t tid)
{
	static const uint16_t changes[] = { SEP_RECORD_FORK, SEP_RECORD_EXEC, SEP_RECORD_EXIT };
	unsigned int dice = below(200);
	union {
		struct sep_record head;
		struct sep_sample sample;
		struct sep_task task;
		struct sep_map map;
		char room[128];
	} record = { .room = {} };

	record.head = (struct sep_record){ SEP_RECORD_SAMPLE, 0, sizeof(record.sample),
					   device_time, pid, tid };
	if (dice < 1) {
		record.head.type = changes[below(ARRAY_SIZE(changes))];
		record.head.size = sizeof(record.task);
		record.task.parent_pid = pid;
	} else if (dice < 4) {
		record.head.type = SEP_RECORD_MAP;
		record.head.size = sizeof(record);
		record.map.start = (uint64_t)(1 + below(8)) * PAGE;
		record.map.length = (uint64_t)(1 + below(4)) * PAGE;
		snprintf(record.map.path, 32, "/absent/%u", below(50));
	} else {
		record.sample.ip = PAGE + below(10 * PAGE);
		record.sample.event = (uint16_t)(dice < 6 ? 2 + below(70) : below(2));
		record.head.flags = dice == 6 ? SEP_SAMPLE_IDLE : dice == 7 ? SEP_SAMPLE_GUEST : 0;
	}
	device_put(cpu, &record.head);
}

static void counted_offer(struct source *source, unsigned int stream, uint64_t until,
			  streak_sink_t *sink, void *data)
{
	const struct intake *intake = data;

	in_streaks -= intake->samples;
	driver_ops->offer(source, stream, until, sink, data);
	in_streaks += intake->samples;
}

static void keep(void *out, const struct tb7_sample *samples, size_t count)
{
	fwrite(samples, sizeof(*samples), count, out);
}

struct result {
	char *rows;
	size_t size;
	uint64_t samples;
};

static struct result collect(bool streaks, pid_t target)
{
	static struct request request = { .unnamed = true, .ring_size = 1 << 16,
					  .cpus.bits = { (1 << NR_RINGS) - 1 } };
	uint32_t cpu = 0, pid = FIRST_PID, tid = FIRST_PID;
	struct sep_refusal refusal;
	struct profile *profile;
	struct source_ops ops;
	struct result result;
	struct source *source;
	struct intake intake;
	struct error err;
	FILE *out;

	srandom(1);
	device_time = NSEC_PER_SEC;
	request.events = (struct event_list){ .count = 2, .events = {
		{ "one", { SEP_EVENT_CLOCK, .period = 1 } },
		{ "two", { SEP_EVENT_CLOCK, .period = 1 } } } };
	source = driver_open(device_create(NR_RINGS), &(struct sep_info){}, SEP_ENGINE_TIMER,
			     &request, &request.events, &(struct pids){ &target, !!target, 1 },
			     &refusal, &err);
	if (!source || intake_prepare(&intake, &request, source, 0, &err) ||
	    intake_open(&intake, segment_memory(&err), device_time, &err))
		ksft_exit_fail_msg("%s\n", err.text);
	driver_ops = source->ops;
	ops = *driver_ops;
	ops.offer = streaks ? counted_offer : NULL;
	source->ops = &ops;

	for (int i = 1; i <= NR_RECORDS; i++) {
		device_time += 1 + below(5000);
		cpu = below(20) ? cpu : below(NR_RINGS);
		pid = below(40) ? pid : FIRST_PID + below(2);
		tid = below(40) ? tid : FIRST_PID + below(4);
		put_record(cpu, pid, tid);
		if (i % 300)
			continue;
		/* Some records are too new for this drain. */
		device_time -= 20000;
		intake_drain(&intake);
		device_time += 20000;
	}
	if (intake_flush(&intake, &err))
		ksft_exit_fail_msg("%s\n", err.text);
	profile = profile_load(intake.segment.fd, "a file", &err);
	out = open_memstream(&result.rows, &result.size);
	if (!profile || profile_each_sample(profile, keep, out, &err))
		ksft_exit_fail_msg("%s\n", err.text);
	fclose(out);
	result.samples = intake.samples;
	profile_free(profile);
	intake_free(&intake);
	return result;
}

TEST(streaks_change_nothing)
{
	for (pid_t target = 0; target <= FIRST_PID; target += FIRST_PID) {
		struct result single = collect(false, target), streaked;

		in_streaks = 0;
		streaked = collect(true, target);
		EXPECT_GT(in_streaks, single.samples / 2);
		ASSERT_EQ(single.size, streaked.size);
		EXPECT_EQ(0, memcmp(single.rows, streaked.rows, single.size));
		EXPECT_EQ(single.samples, streaked.samples);
		free(single.rows);
		free(streaked.rows);
	}
}

TEST_HARNESS_MAIN
