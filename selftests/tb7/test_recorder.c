// SPDX-License-Identifier: GPL-2.0
/* The recorder with records that are odd, missing or very many. */
#include "lib/harness.h"

#include <malloc.h>

#include "tb7/recording.h"

FIXTURE(run) {
	struct recording r;
	json_t *json;
};

FIXTURE_SETUP(run)
{
	begin(&self->r);
	ASSERT_GT(file_size(self->r.fd), TB7_HEAD_SIZE);
	add_task(&self->r, TASK(NAME, 7, 7, .comm = "seven"));
	add_map(&self->r, 7, MAP(0x1000, 0x1000), "/none/seven");
}

FIXTURE_TEARDOWN(run)
{
	EXPECT_NE(NULL, self->json);
	json_decref(self->json);
	discard(&self->r);
}

static json_t *finish_and_report(struct recording *r, const char *kind)
{
	finish(r);
	return report(r->fd, kind);
}

#define ROW(index, key) text(item(self->json, "rows", index), key)

TEST_F(run, malformed_and_unknown_records_are_skipped)
{
	struct sep_map map = { { SEP_RECORD_MAP, 0, sizeof(map), 0, 7, 7 }, .length = 0x2000 };
	struct sep_sample sample = { .head = { SEP_RECORD_SAMPLE, 0, sizeof(sample), 0, 7, 7 } };
	struct sep_record head = { 99, 0, sizeof(head), 0, 7, 7 };

	recorder_add(self->r.recorder, 0, &head);
	head.type = SEP_RECORD_EXEC;
	recorder_add(self->r.recorder, 0, &head);
	recorder_add(self->r.recorder, 0, &map.head);
	add_map(&self->r, 7, MAP(0x1000, UINT64_MAX), "/none/wraps");
	sample.nr_user = 1;
	recorder_add(self->r.recorder, 0, &sample.head);
	add_sample(&self->r, SAMPLE(7, 0x1000, .event = NR_EVENTS));
	add_sample(&self->r, SAMPLE(7, 0x1000));
	self->json = finish_and_report(&self->r, "samples");
	ASSERT_EQ(1, length(self->json, "rows"));
	EXPECT_STREQ("seven", ROW(0, "module"));
}

TEST_F(run, a_pid_used_again_unseen_inherits_nothing)
{
	add_task(&self->r, TASK(EXIT, 7, 7, .head.flags = SEP_TASK_LAST, .comm = "seven"));
	self->r.now += NSEC_PER_SEC;
	add_sample(&self->r, SAMPLE(7, KERNEL_TEXT));
	add_sample(&self->r, SAMPLE(7, 0x1000));
	self->json = finish_and_report(&self->r, "samples");
	EXPECT_STREQ("seven", ROW(0, "comm"));
	EXPECT_STREQ("[unknown]", ROW(1, "comm"));
	EXPECT_STREQ("[unknown]", ROW(1, "module"));
}

TEST_F(run, a_repeated_snapshot_splits_nothing)
{
	add_sample(&self->r, SAMPLE(7, 0x1000));
	add_task(&self->r, TASK(NAME, 7, 7, .comm = "seven"));
	add_map(&self->r, 7, MAP(0x1000, 0x1000), "/none/seven");
	add_sample(&self->r, SAMPLE(7, 0x1000));
	self->json = finish_and_report(&self->r, "threads");
	EXPECT_EQ(1, length(self->json, "rows"));
}

TEST_F(run, a_renamed_thread_is_one_row_and_an_exec_is_two)
{
	add_task(&self->r, TASK(FORK, 7, 8, .parent_pid = 7, .parent_tid = 7));
	add_sample(&self->r, SAMPLE(7, 0x1000, .tid = 8));
	add_task(&self->r, TASK(NAME, 7, 8, .comm = "worker"));
	add_task(&self->r, TASK(NAME, 7, 7, .comm = "server"));
	add_sample(&self->r, SAMPLE(7, 0x1000, .tid = 8));
	add_task(&self->r, TASK(EXEC, 7, 7, .comm = "next"));
	add_sample(&self->r, SAMPLE(7, 0x1000));
	self->json = finish_and_report(&self->r, "threads");
	ASSERT_EQ(2, length(self->json, "rows"));
	EXPECT_STREQ("worker", ROW(0, "comm"));
	EXPECT_STREQ("server", ROW(0, "process"));
	EXPECT_STREQ("next", ROW(1, "process"));
}

TEST_F(run, guests_and_interrupts_are_labelled)
{
	add_sample(&self->r, SAMPLE(7, KERNEL_TEXT, .flags = SEP_SAMPLE_GUEST));
	add_sample(&self->r, SAMPLE(0, KERNEL_TEXT));
	self->json = finish_and_report(&self->r, "samples");
	EXPECT_STREQ("[guest]", ROW(0, "function"));
	EXPECT_STREQ("[guest]", ROW(0, "module"));
	EXPECT_STREQ("[interrupts]", ROW(1, "comm"));
	EXPECT_STREQ("k0", ROW(1, "function"));
}

TEST_F(run, unsampled_periods_are_a_row_of_their_thread)
{
	json_t *summary;

	add_task(&self->r, TASK(FORK, 7, 8, .parent_pid = 7, .parent_tid = 7, .comm = "brief"));
	add_task(&self->r, TASK(EXIT, 7, 8));
	add_task(&self->r, TASK(EXIT, 7, 7, .head.flags = SEP_TASK_LAST));
	self->r.now += NSEC_PER_SEC;
	add_sample(&self->r, SAMPLE(7, 0, .tid = 8, .flags = SAMPLE_UNSAMPLED));
	add_sample(&self->r, SAMPLE(7, 0, .tid = 9, .flags = SAMPLE_UNSAMPLED));
	add_sample(&self->r, SAMPLE(7, 0, .flags = SAMPLE_UNSAMPLED));
	add_sample(&self->r, SAMPLE(20, 0, .flags = SAMPLE_UNSAMPLED));
	self->json = finish_and_report(&self->r, "samples");
	ASSERT_EQ(4, length(self->json, "rows"));
	for (size_t i = 0; i < 4; i++) {
		EXPECT_STREQ("[unsampled]", ROW(i, "function"));
		EXPECT_STREQ("[unsampled]", ROW(i, "module"));
	}
	EXPECT_STREQ("brief", ROW(0, "comm"));
	EXPECT_EQ(7, number(item(self->json, "rows", 1), "pid"));
	EXPECT_STREQ("seven", ROW(2, "comm"));
	EXPECT_STREQ("[unknown]", ROW(3, "comm"));
	summary = report(self->r.fd, "summary");
	EXPECT_EQ(0, length(summary, "notices"));
	EXPECT_EQ(0, length(summary, "missing_symbols"));
	EXPECT_EQ(0, number(summary, "cut_stacks"));
	json_decref(summary);
}

TEST_F(run, anonymous_memory_is_no_file_under_any_of_its_names)
{
	static const char *const paths[][2] = {
		{ "/dev/zero (deleted)", "[anon]" },
		{ "/dev/zero", "[anon]" },
		{ "/SYSV0000002a (deleted)", "[anon]" },
		{ "/anon_hugepage (deleted)", "[anon]" },
		{ "[anon:code]", "[anon:code]" },
		{ "/SYSVIEW/agent.so", "agent.so" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(paths); i++) {
		add_map(&self->r, 7, MAP(0x1000 * (i + 2), 0x1000, .inode = 5), paths[i][0]);
		add_sample(&self->r, SAMPLE(7, 0x1000 * (i + 2)));
	}
	self->json = finish_and_report(&self->r, "samples");
	for (size_t i = 0; i < ARRAY_SIZE(paths); i++)
		EXPECT_STREQ(paths[i][1], ROW(i, "module"));
}

TEST_F(run, more_locations_than_the_recorder_remembers)
{
	const size_t nr_functions = 1500;

	for (size_t i = 0; i < 2 * nr_functions * 0x100; i++)
		add_sample(&self->r, SAMPLE(7, KERNEL_TEXT + i % (nr_functions * 0x100)));
	self->json = finish_and_report(&self->r, "hotspots");
	ASSERT_EQ(nr_functions, length(self->json, "rows"));
	for (size_t i = 0; i < nr_functions; i++)
		ASSERT_EQ(2 * 0x100, number(item(self->json, "rows", i), "samples"));
}

TEST_F(run, deep_recursion_stays_within_the_readers_limits)
{
	uint64_t frames[SEP_MAX_FRAMES];

	for (size_t i = 0; i < SEP_MAX_FRAMES; i++)
		frames[i] = 0x1001;
	for (int i = 0; i < 1000; i++) {
		frames[SEP_MAX_FRAMES - 1]++;
		add_sample(&self->r,
			   SAMPLE(7, 0x1000, .nr_user = SEP_MAX_FRAMES, .frames = frames));
	}
	self->json = finish_and_report(&self->r, "summary");
	EXPECT_EQ(1000, number(self->json, "samples"));
}

static size_t heap_after_churn(struct recording *r, uint32_t first_pid)
{
	struct mallinfo2 heap;

	for (uint32_t pid = first_pid; pid < first_pid + 20000; pid++) {
		add_task(r, TASK(FORK, pid, pid, .parent_pid = 7, .parent_tid = 7));
		add_map(r, pid, MAP(0x9000, 0x1000, .inode = pid), "/none/temporary");
		add_sample(r, SAMPLE(pid, 0x1000));
		add_task(r, TASK(EXIT, pid, pid));
		r->now += NSEC_PER_MSEC;
		if (pid % 500 == 0)
			flush(r);
	}
	heap = mallinfo2();
	return heap.uordblks + heap.hblkhd;
}

TEST_F(run, memory_stays_flat_as_processes_come_and_go)
{
	size_t before = heap_after_churn(&self->r, 100000);
	size_t after = heap_after_churn(&self->r, 200000);

	EXPECT_LT(after, before + (512U << 10));
	self->json = finish_and_report(&self->r, "modules");
	EXPECT_EQ(40000, number(item(self->json, "rows", 0), "samples"));
}

TEST_F(run, naming_holds_nothing_for_each_process)
{
	struct profile *profile;

	heap_after_churn(&self->r, 100000);
	self->json = finish_and_report(&self->r, "summary");
	profile = profile_load_for_symbolizing(self->r.fd, "r.tb7", &self->r.err);
	ASSERT_NE(NULL, profile);
	EXPECT_EQ(1, profile->mappings.count);
	EXPECT_EQ(1, profile->processes.count);
	EXPECT_EQ(1, profile->threads.count);
	profile_free(profile);
}

/* Every stack of up to 6 callers among 3 places: they differ in only an order, or one frame. */
TEST_F(run, stacks_share_just_the_frames_that_they_have_in_common)
{
	const size_t nr_paths = 3 + 9 + 27 + 81 + 243 + 729;
	struct profile *profile;
	uint64_t frames[6];

	for (size_t i = 0; i < 2 * nr_paths; i++) {
		uint16_t depth = 0;

		for (size_t rest = i * 5 % nr_paths + 1; rest; rest = (rest - 1) / 3)
			frames[depth++] = 0x1001 + (rest - 1) % 3;
		add_sample(&self->r, SAMPLE(7, 0x1000, .nr_user = depth, .frames = frames));
	}
	self->json = finish_and_report(&self->r, "summary");
	profile = profile_load(self->r.fd, "r.tb7", &self->r.err);
	ASSERT_NE(NULL, profile);
	EXPECT_EQ(1 + nr_paths, profile->frames.count);
	profile_free(profile);
}

TEST_F(run, a_steady_loop_takes_under_three_bytes_a_sample)
{
	const size_t nr_samples = 100000;
	uint64_t seed = 4;

	for (size_t i = 1; i <= nr_samples; i++) {
		self->r.now += 300000 + random_below(&seed, 30000);
		add_sample(&self->r,
			   SAMPLE(7, 0x1000 + random_below(&seed, 100), .cpu = i % NR_SAMPLED));
		if (i % 1500 == 0)
			flush(&self->r);
	}
	self->json = finish_and_report(&self->r, "summary");
	EXPECT_LT(file_size(self->r.fd), 3 * nr_samples);
}

TEST_HARNESS_MAIN
