// SPDX-License-Identifier: GPL-2.0
/*
 * A seeded property test of the ring as the driver runs it. We rename ourselves
 * to rising numbers while NMIs land among and inside those records, and read at
 * a random pace. Whatever the pace, each record is whole, in order, and either
 * kept or counted as lost. The PMU model says how many samples there were.
 */
#include <sched.h>
#include <sys/prctl.h>

#include "driver/reserve.h"
#include "lab/model/stats.h"
#include "lib/harness.h"

#define STEPS 300

FIXTURE(ring)
{
	struct sep_reserve request;
	struct sep_ring_control *control;
	uint64_t samples, names, losses;
	unsigned long renames, last_name, loss_read_at;
	uint64_t last_time;
};

FIXTURE_VARIANT(ring)
{
	unsigned int seed;
	uint64_t period;
	uint32_t max_frames;
};

FIXTURE_VARIANT_ADD(ring, flat) { 1, 3000, 0 };
FIXTURE_VARIANT_ADD(ring, stacks) { 2, 5000, 64 };
FIXTURE_VARIANT_ADD(ring, throttled) { 3, SEP_MIN_PERIOD, SEP_MAX_FRAMES };

FIXTURE_SETUP(ring)
{
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(0, &cpus);
	ASSERT_EQ(0, sched_setaffinity(0, sizeof(cpus), &cpus));
	srandom(variant->seed);
}

FIXTURE_TEARDOWN(ring)
{
}

static uint64_t overflows(void)
{
	int msr = open("/dev/cpu/0/msr", O_RDONLY);
	uint64_t value = 0;

	if (pread(msr, &value, sizeof(value), PMU_STAT_MSR + PMU_STAT_BRANCHES) < 0)
		abort();
	close(msr);
	return value;
}

static void check_record(struct __test_metadata *_metadata, struct _test_data_ring *self,
			 const struct sep_record *record)
{
	const struct sep_sample *sample = (const void *)record;
	const struct sep_task *task = (const void *)record;

	if (record->type == SEP_RECORD_SAMPLE) {
		ASSERT_EQ(sizeof(*sample) +
				  sizeof(uint64_t) * (sample->nr_kernel + sample->nr_user),
			  record->size);
		ASSERT_LE(sample->nr_kernel + sample->nr_user, self->request.max_frames);
		ASSERT_EQ(sample->ip >> 63, (uint64_t)(record->flags & SEP_SAMPLE_KERNEL));
		ASSERT_GE(record->time, self->last_time);
		self->last_time = record->time;
		self->samples++;
	} else if (record->type == SEP_RECORD_NAME && record->pid == (uint32_t)getpid()) {
		unsigned long name = strtoul(task->comm, NULL, 10);

		ASSERT_EQ(sizeof(*task), record->size);
		ASSERT_GT(name, self->last_name);
		/*
		 * A gap has a SEP_RECORD_LOST, unless an earlier one was still unread at the time.
		 */
		if (name > self->last_name + 1)
			ASSERT_GT(self->loss_read_at, self->last_name);
		self->last_name = name;
		self->names++;
	} else if (record->type == SEP_RECORD_LOST) {
		self->loss_read_at = self->renames;
		self->losses++;
	} else {
		ASSERT_TRUE(record->type >= SEP_RECORD_FORK && record->type <= SEP_RECORD_EXIT);
		ASSERT_EQ(sizeof(*task), record->size);
	}
}

static void read_some(struct __test_metadata *_metadata, struct _test_data_ring *self, long most)
{
	const char *data = (const char *)self->control + self->request.data_offset;
	uint64_t head = __atomic_load_n(&self->control->head, __ATOMIC_ACQUIRE);
	uint64_t tail = self->control->tail;

	ASSERT_LE(head - tail, self->request.ring_size);
	while (most-- && tail != head) {
		const struct sep_record *record =
			(const void *)(data + tail % self->request.ring_size);

		check_record(_metadata, self, record);
		tail += record->size;
		ASSERT_LE(tail, head);
		__atomic_store_n(&self->control->tail, tail, __ATOMIC_RELEASE);
	}
}

TEST_F(ring, kept_plus_lost_is_produced)
{
	struct sep_event event = branches_every(variant->period);
	uint64_t before = overflows();
	int fd = open_device();

	self->request = direct_request(&event);
	self->request.max_frames = variant->max_frames;
	ASSERT_EQ(0, ioctl(fd, SEP_IOC_RESERVE, &self->request));
	self->control = map_ring(fd, &self->request, 0);
	ASSERT_NE(MAP_FAILED, (void *)self->control);

	for (int step = 0; step < STEPS; step++) {
		ASSERT_EQ(0, ioctl(fd, random() % 8 ? SEP_IOC_START : SEP_IOC_STOP));
		for (long count = random() % 200; count--;) {
			char name[SEP_COMM_LEN];

			snprintf(name, sizeof(name), "%lu", ++self->renames);
			prctl(PR_SET_NAME, name);
		}
		spin((unsigned long)random() % 20000);
		read_some(_metadata, self, random() % 250);
	}
	ASSERT_EQ(0, ioctl(fd, SEP_IOC_RELEASE));
	read_some(_metadata, self, -1);

	EXPECT_EQ(overflows() - before, self->samples + self->control->lost_samples);
	/* A kernel thread that came or went meanwhile may have lost a record too. */
	EXPECT_GE(self->names + self->control->lost_tasks, self->renames);
	EXPECT_LE(self->names + self->control->lost_tasks, self->renames + 10);
	EXPECT_GT(self->samples, 100);
	EXPECT_GT(self->control->lost_samples, 0);
	EXPECT_GT(self->losses, 0);
	EXPECT_GT(self->control->lost_tasks, self->losses);
	EXPECT_GT(self->control->head, 20 * self->request.ring_size);
}

TEST_HARNESS_MAIN
