// SPDX-License-Identifier: GPL-2.0
/* What the summary and the closing report make of a collection. */
#include "lib/harness.h"

#include <sys/wait.h>

#include "tb7/recording.h"

FIXTURE(run) {
	struct recording r;
	json_t *summary;
};

FIXTURE_SETUP(run)
{
	begin(&self->r);
	ASSERT_GE(self->r.fd, 0);
}

FIXTURE_TEARDOWN(run)
{
	EXPECT_NE(NULL, self->summary);
	json_decref(self->summary);
	discard(&self->r);
}

static json_t *summarize(struct recording *r)
{
	r->now = r->start + 10 * NSEC_PER_SEC;
	finish(r);
	return report(r->fd, "summary");
}

/* A member as JSON, with single quotes. */
static const char *dumped(const json_t *object, const char *key)
{
	static char json[256];
	size_t size = json_dumpb(json_object_get(object, key), json, sizeof(json) - 1,
				 JSON_ENCODE_ANY | JSON_COMPACT);

	json[size < sizeof(json) ? size : 0] = '\0';
	for (char *quote = strchr(json, '"'); quote; quote = strchr(quote, '"'))
		*quote = '\'';
	return json;
}

#define EXPECT_JSON(key, json)		EXPECT_STREQ(json, dumped(self->summary, key))
#define EXPECT_NOTICE(code, words)	EXPECT_NE(NULL, strstr(notice(self->summary, code), words))

TEST_F(run, totals_are_each_cpus_latest)
{
	struct recorder *recorder = self->r.recorder;

	add_sample(&self->r, SAMPLE(7, KERNEL_TEXT, .cpu = 1, .flags = SEP_SAMPLE_CUT));
	add_sample(&self->r, SAMPLE(7, KERNEL_TEXT, .cpu = 1, .event = 1));
	add_sample(&self->r, SAMPLE(0, KERNEL_TEXT, .cpu = 2, .flags = SEP_SAMPLE_IDLE));
	recorder_totals(recorder, 1,
			&(struct recorder_totals){ { 0, 1, 1, 1, 1, 1, 1, 0 },
						   .counts = { 1, 1 } });
	flush(&self->r);
	recorder_totals(recorder, 1, &(struct recorder_totals){
		{ 0, 2, 3, 4, 5, 6000, 300000000, 600000000 }, .counts = { 70, 80 } });
	recorder_totals(recorder, 2, &(struct recorder_totals){ .counts = { 700 } });
	recorder_totals(recorder, NR_SAMPLED, &(struct recorder_totals){ .row.lost_tasks = 30 });
	self->summary = summarize(&self->r);

	EXPECT_JSON("cpus",
		    "[{'cpu':0,'samples':0,'idle':0,'lost':0},{'cpu':1,'samples':2,'idle':0,'lost':2},{'cpu':2,'samples':0,'idle':1,'lost':0}]");
	EXPECT_EQ(2, number(self->summary, "samples"));
	EXPECT_EQ(2, number(self->summary, "lost"));
	EXPECT_EQ(33, number(self->summary, "lost_tasks"));
	EXPECT_EQ(4, number(self->summary, "foreign"));
	EXPECT_EQ(5, number(self->summary, "throttles"));
	EXPECT_EQ(770, number(item(self->summary, "events", 0), "count"));
	EXPECT_EQ(3000, number(item(self->summary, "events", 1), "period"));
	EXPECT_JSON("cut_percent", "50.0");
	EXPECT_STREQ("1.0", dumped(json_object_get(self->summary, "overhead"), "percent"));
	EXPECT_STREQ("2.0", dumped(json_object_get(self->summary, "collector"), "percent"));
	EXPECT_NOTICE("lost", "2 samples (40.00%");
	EXPECT_NOTICE("lost_tasks", "33 records");
	EXPECT_NOTICE("throttled", "5 times");
	EXPECT_NOTICE("foreign", "4 samples");
}

TEST_F(run, estimated_counts_are_samples_times_period)
{
	struct recorder_end end = { self->r.now, "target", .counts_estimated = true };

	add_sample(&self->r, SAMPLE(7, KERNEL_TEXT));
	recorder_totals(self->r.recorder, 0, &(struct recorder_totals){ .counts = { 999999 } });
	ASSERT_EQ(0, recorder_finish(self->r.recorder, &end, &self->r.err));
	ASSERT_EQ(0, recorder_program_status(self->r.recorder, W_EXITCODE(3, 0), &self->r.err));
	self->summary = report(self->r.fd, "summary");
	EXPECT_EQ(2000, number(item(self->summary, "events", 0), "count"));
	EXPECT_EQ(3, number(json_object_get(self->summary, "program"), "status"));
	EXPECT_STREQ("target", text(self->summary, "end_cause"));
	EXPECT_TRUE(is_true(self->summary, "complete"));
	EXPECT_EQ(0, length(self->summary, "notices"));
}

TEST_F(run, marks_pauses_and_gaps_have_their_times)
{
	struct sep_record cpu = { SEP_RECORD_CPU, SEP_CPU_DOWN, sizeof(cpu), self->r.start, 0, 0 };
	struct recorder *recorder = self->r.recorder;

	recorder_marker(recorder, TB7_MARKER_PAUSE, self->r.start + NSEC_PER_SEC, NULL);
	recorder_marker(recorder, TB7_MARKER_RESUME, self->r.start + 2 * NSEC_PER_SEC, NULL);
	recorder_marker(recorder, TB7_MARKER_MARK, self->r.start + 3 * NSEC_PER_SEC, "here");
	recorder_marker(recorder, TB7_MARKER_PAUSE, self->r.start + 8 * NSEC_PER_SEC, NULL);
	recorder_add(recorder, 2, &cpu);
	cpu.flags = 0;
	cpu.time += 4 * NSEC_PER_SEC;
	recorder_add(recorder, 2, &cpu);
	self->summary = summarize(&self->r);
	EXPECT_JSON("marks", "[{'time':3.0,'text':'here'}]");
	EXPECT_JSON("pauses", "[{'start':1.0,'end':2.0},{'start':8.0,'end':10.0}]");
	EXPECT_JSON("cpu_gaps", "[{'cpu':2,'start':0.0,'end':4.0}]");
	EXPECT_JSON("paused", "3.0");
}

TEST_F(run, empty_because_too_short)
{
	self->summary = summarize(&self->r);
	EXPECT_NOTICE("empty", "one period of cycles (2,000 events)");
}

TEST_F(run, empty_because_idle)
{
	add_sample(&self->r, SAMPLE(0, KERNEL_TEXT, .flags = SEP_SAMPLE_IDLE));
	self->summary = summarize(&self->r);
	EXPECT_NOTICE("empty", "idle throughout");
}

TEST_F(run, empty_because_paused)
{
	recorder_marker(self->r.recorder, TB7_MARKER_PAUSE, self->r.start, NULL);
	self->summary = summarize(&self->r);
	EXPECT_NOTICE("empty", "paused throughout");
}

TEST_F(run, empty_of_the_first_event)
{
	add_sample(&self->r, SAMPLE(7, KERNEL_TEXT, .event = 1));
	self->summary = summarize(&self->r);
	EXPECT_NOTICE("empty", "no samples of cycles");
}

TEST_F(run, a_kernel_without_names_is_one_row)
{
	json_t *hotspots;

	add_sample(&self->r, SAMPLE(7, KERNEL_TEXT - 0x1000));
	add_sample(&self->r, SAMPLE(7, KERNEL_TEXT - 0x2000));
	self->summary = summarize(&self->r);
	EXPECT_NOTICE("kernel_names", "kptr_restrict");
	hotspots = report(self->r.fd, "hotspots");
	EXPECT_EQ(1, length(hotspots, "rows"));
	EXPECT_STREQ("[kernel]", text(item(hotspots, "rows", 0), "module"));
	json_decref(hotspots);
}

TEST_F(run, closing_has_the_top_and_the_loss_but_not_the_notices)
{
	char *closing;
	size_t size;
	FILE *out = open_memstream(&closing, &size);

	for (uint64_t function = 0; function < 12; function++) {
		for (uint64_t i = 0; i <= function; i++)
			add_sample(&self->r, SAMPLE(7, KERNEL_TEXT + function * 0x100));
	}
	recorder_notice(self->r.recorder, "word", "said already");
	recorder_totals(self->r.recorder, 0, &(struct recorder_totals){ .row.lost_samples = 1 });
	self->summary = summarize(&self->r);
	ASSERT_EQ(0, report_closing(self->r.fd, "r.tb7", false, out, &self->r.err));
	fclose(out);
	EXPECT_NOTICE("word", "said already");
	EXPECT_EQ(NULL, strstr(closing, "said already"));
	EXPECT_NE(NULL, strstr(closing, "r.tb7: 78 samples"));
	EXPECT_NE(NULL, strstr(closing, "lost 1 sample "));
	EXPECT_NE(NULL, strstr(closing, " k2\n"));
	EXPECT_EQ(NULL, strstr(closing, " k1\n"));
	free(closing);
}

TEST_HARNESS_MAIN
