// SPDX-License-Identifier: GPL-2.0
/* No ring is drained while the recorder asks the host something, so such calls must be few. */
#include <fcntl.h>

#include "lib/harness.h"
#include "tb7/recording.h"

#define PID	5000000	/* no real process has it */
#define TEXT	UINT64_C(0x400000)
#define PAGE	UINT64_C(0x1000)
#define MANY	5000

static unsigned int opens, searches;
static bool files_exist;

static int count_open(const struct binary_identity *identity, const struct binary_mapping *mapping)
{
	(void)identity;
	(void)mapping;
	opens++;
	return files_exist ? open("/dev/null", O_RDONLY | O_CLOEXEC) : -1;
}

static void count_search(uint32_t pid, moved_text_fn *visit, void *context)
{
	(void)pid;
	(void)visit;
	(void)context;
	searches++;
}

FIXTURE(host) {
	struct host_ops ops;
	struct recording r;
};

FIXTURE_SETUP(host)
{
	struct recorder_setup setup = usual_setup();

	self->ops = local_host;
	self->ops.open_mapped = count_open;
	self->ops.list_moved_text = count_search;
	setup.host = &self->ops;
	self->r = (struct recording){ memfd_create("tb7", MFD_CLOEXEC), .now = setup.start_time };
	self->r.recorder = recorder_open(self->r.fd, &setup, &self->r.err);
	must(self->r.recorder, &self->r.err);
	add_task(&self->r, TASK(EXEC, PID, PID, .comm = "parent"));
}

FIXTURE_TEARDOWN(host)
{
	discard(&self->r);
}

static unsigned int opens_to_map(struct recording *r, uint64_t first, uint64_t count)
{
	opens = 0;
	for (uint64_t i = first; i < first + count; i++)
		add_map(r, PID, MAP(TEXT + i * PAGE, PAGE, .inode = i + 1), "/made/up");
	return opens;
}

TEST_F(host, a_flood_of_files_is_opened_only_as_it_is_sampled)
{
	files_exist = true;
	EXPECT_EQ(1024, opens_to_map(&self->r, 0, MANY));
	add_sample(&self->r, SAMPLE(PID, TEXT + (MANY - 1) * PAGE));
	EXPECT_EQ(1025, opens);
	flush(&self->r);
	EXPECT_EQ(10, opens_to_map(&self->r, MANY, 10));
}

TEST_F(host, fewer_are_tried_if_they_are_gone)
{
	EXPECT_EQ(64, opens_to_map(&self->r, 0, MANY));
}

static void run_child_in(struct recording *r, uint32_t child, uint64_t address)
{
	add_task(r, TASK(FORK, child, child, .parent_pid = PID, .parent_tid = PID));
	add_sample(r, SAMPLE(child, address));
}

TEST_F(host, memory_that_replaced_no_file_is_not_searched_for_moved_text)
{
	add_map(&self->r, PID, MAP(TEXT, PAGE), "//anon");
	run_child_in(&self->r, PID + 1, TEXT);
	add_sample(&self->r, SAMPLE(PID, TEXT));
	EXPECT_EQ(0, searches);
}

TEST_F(host, a_child_inherits_text_that_may_have_moved)
{
	add_map(&self->r, PID, MAP(TEXT, PAGE, .inode = 1), "/made/up");
	add_map(&self->r, PID, MAP(TEXT, PAGE), "//anon");
	EXPECT_EQ(1, searches);
	run_child_in(&self->r, PID + 1, TEXT);
	add_sample(&self->r, SAMPLE(PID + 1, TEXT));
	EXPECT_EQ(2, searches);
}

TEST_HARNESS_MAIN
