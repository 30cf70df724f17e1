// SPDX-License-Identifier: GPL-2.0
/* Merging the streams, and picking a target's records from them. */
#include "base/util.h"
#include "lib/harness.h"
#include "source/source.h"
#include "source/task_filter.h"

#define MOST_STREAMS	40
#define RECORDS		2000

struct dealt {
	struct source source;
	struct sep_record records[RECORDS];	/* record N has time N + 1, and its stream as pid */
	unsigned int next[MOST_STREAMS];
	uint64_t last_time;
	bool in_order;
};

static const struct sep_record *next_dealt(struct source *source, unsigned int stream,
					   uint64_t until)
{
	struct dealt *dealt = (struct dealt *)source;
	unsigned int *next = &dealt->next[stream];

	while (*next < RECORDS && dealt->records[*next].pid != stream)
		(*next)++;
	return *next < RECORDS && dealt->records[*next].time <= until ? &dealt->records[(*next)++] :
									NULL;
}

static void receive(void *data, unsigned int cpu, const struct sep_record *record)
{
	struct dealt *dealt = data;

	dealt->in_order &= record->time == ++dealt->last_time && record->pid == cpu;
}

TEST(every_record_once_and_in_order)
{
	static const struct source_ops ops = { .next = next_dealt };
	static struct dealt dealt;

	srandom(1);
	for (unsigned int streams = 1; streams <= MOST_STREAMS; streams++) {
		dealt = (struct dealt){ .source = { .ops = &ops, .nr_streams = streams },
					.in_order = true };
		for (unsigned int i = 0; i < RECORDS; i++)
			dealt.records[i] =
				(struct sep_record){ .time = i + 1,
						     .pid = (uint32_t)random() % streams };
		for (uint64_t until = 0; until <= RECORDS; until += (uint64_t)random() % 300) {
			ordered_drain(&dealt.source, until, receive, &dealt);
			ASSERT_EQ(until, dealt.last_time);
		}
		ASSERT_TRUE(dealt.in_order);
	}
}

static bool accepts(struct task_filter *target, uint16_t type, uint32_t pid, uint32_t tid,
		    uint32_t parent)
{
	struct sep_task task = { .head = { .type = type, .pid = pid, .tid = tid },
				 .parent_pid = parent };

	return task_filter_accepts(target, &task.head);
}

TEST(target_follows_forks_and_drops_reused_pids)
{
	struct task_filter target = { .launcher = 10 };

	task_filter_follow(&target, 10);
	EXPECT_FALSE(accepts(&target, SEP_RECORD_SAMPLE, 10, 10, 0));
	EXPECT_TRUE(accepts(&target, SEP_RECORD_EXEC, 10, 10, 0));
	EXPECT_TRUE(accepts(&target, SEP_RECORD_SAMPLE, 10, 10, 0));
	EXPECT_TRUE(accepts(&target, SEP_RECORD_FORK, 11, 11, 10));
	EXPECT_TRUE(accepts(&target, SEP_RECORD_NAME, 12, 12, 11));
	EXPECT_TRUE(accepts(&target, SEP_RECORD_SAMPLE, 12, 13, 0));
	EXPECT_FALSE(accepts(&target, SEP_RECORD_FORK, 11, 11, 1));
	EXPECT_FALSE(accepts(&target, SEP_RECORD_SAMPLE, 11, 11, 0));
	EXPECT_FALSE(accepts(&target, SEP_RECORD_SAMPLE, UINT32_MAX, UINT32_MAX, 0));
	free(target.members);
}

TEST_HARNESS_MAIN
