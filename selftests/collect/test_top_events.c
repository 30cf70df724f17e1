// SPDX-License-Identifier: GPL-2.0
/* With a PMU, sep -top samples two events by default. Its table is of the first that is sampled. */
#include "collect/top/histogram.h"
#include "lib/harness.h"
#include "tb7/recording.h"

/* On each CPU, so that the recorder has to sort them. */
static void add_samples(struct recording *r, uint16_t event, uint16_t flags, uint64_t ip)
{
	struct sep_sample sample = {
		.head = { SEP_RECORD_SAMPLE, SEP_SAMPLE_KERNEL | flags, sizeof(sample), r->now, 1,
			  1 },
		.ip = ip,
		.event = event,
	};

	for (unsigned int cpu = 0; cpu < NR_SAMPLED; cpu++)
		recorder_add(r->recorder, cpu, &sample.head);
}

TEST(only_the_main_event_is_counted)
{
	for (uint16_t main_event = 0; main_event < NR_EVENTS; main_event++) {
		struct recorder_setup setup = usual_setup();
		struct recorder_event events[NR_EVENTS] = { setup.events[0], setup.events[1] };
		struct top_histogram *histogram;
		struct tb7_sink sink;
		struct recording r;

		if (main_event)
			events[0].event.period = 0;
		histogram = top_histogram_new(&sink, false);
		setup.events = events;
		setup.sink = &sink;
		begin_with(&r, setup);
		for (int interval = 0; interval < 2; interval++) {
			for (uint16_t event = 0; event < NR_EVENTS; event++) {
				add_samples(&r, event, 0, KERNEL_TEXT + 0x1000 + event);
				add_samples(&r, event, SEP_SAMPLE_IDLE, 0);
				add_samples(&r, event, 0, KERNEL_TEXT + 0x1000 + event);
			}
			flush(&r);
			top_histogram_end_interval(histogram);
			top_histogram_group(histogram);

			EXPECT_STREQ(events[main_event].name,
				     profile_event_name(histogram->profile));
			EXPECT_EQ(2 * NR_SAMPLED, histogram->ended.samples);
			EXPECT_EQ(NR_SAMPLED, histogram->ended.idle);
			ASSERT_EQ(1, histogram->ended.hits.count);
			EXPECT_EQ(main_event, histogram->ended.hits.items[0].offset & 0xff);
		}
		discard(&r);
		top_histogram_free(histogram);
	}
}

TEST_HARNESS_MAIN
