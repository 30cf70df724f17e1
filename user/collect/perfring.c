// SPDX-License-Identifier: GPL-2.0
#include "collect/perfring.h"

#include <errno.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#define PAGE 4096UL

#define for_each_counter(counter, ring) \
	for (size_t i_ = 0;             \
	     i_ < (ring)->counters.count && ((counter) = &(ring)->counters.items[i_]); i_++)

struct reading {
	uint64_t count;
	uint64_t enabled;
	uint64_t running;
	uint64_t lost;
};

static int map_ring(struct perf_ring *ring, int fd, struct error *err)
{
	void *page =
		mmap(NULL, PAGE + ring->plan->ring_size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (page == MAP_FAILED) {
		unsigned int kib = ring->plan->ring_size >> 10;

		if (errno == EPERM)
			error_set(err, STATUS_DENIED,
				  "the limit on locked memory is too low for a sample buffer of %u KiB on each CPU. Raise 'ulimit -l' or kernel.perf_event_mlock_kb.",
				  kib);
		else
			error_set(err, STATUS_FAILED,
				  "cannot map a sample buffer of %u KiB for each CPU: %s. Raise 'ulimit -v', or lower -buffer-size.",
				  kib, strerror(errno));
		errno = ENOBUFS;
		return -1;
	}
	ring->page = page;
	ring->position = 0;
	ring->opened_at = monotonic_ns();
	/* Edge-triggered, since the event of a thread that has exited is always ready. */
	epoll_ctl(ring->plan->epoll, EPOLL_CTL_ADD, fd,
		  &(struct epoll_event){ .events = EPOLLIN | EPOLLET });
	return 0;
}

static int add_counter(struct perf_ring *ring, struct perf_event_attr *attr, pid_t tid, int event,
		       struct error *err)
{
	const char *name = event < 0 ? "task records" : ring->plan->events->events[event].name;
	struct perf_counter counter = { .event = event };
	int errnum;

	attr->inherit = tid >= 0;
	counter.fd = perf_open(attr, tid, (int)ring->cpu);
	if (counter.fd >= 0) {
		ioctl(counter.fd, PERF_EVENT_IOC_ID, &counter.id);
		*array_push(&ring->counters) = counter;
		if (!ring->page)
			return map_ring(ring, counter.fd, err);
		if (!ioctl(counter.fd, PERF_EVENT_IOC_SET_OUTPUT, ring->counters.items[0].fd))
			return 0;
	}
	errnum = errno;
	perf_explain(name, err);
	errno = errnum;
	return -1;
}

int perf_ring_add(struct perf_ring *ring, pid_t tid, bool sampled, struct error *err)
{
	const struct perf_plan *plan = ring->plan;
	struct perf_event_attr attr = perf_attr(NULL, &plan->rights);

	/* An event of their own keeps these coming through a pause. */
	attr.disabled = 0;
	attr.task = 1;
	attr.comm = 1;
	attr.comm_exec = 1;
	attr.mmap = 1;
	attr.mmap2 = 1;
	attr.watermark = 1;
	attr.wakeup_watermark = plan->ring_size / 8;
	if (add_counter(ring, &attr, tid, -1, err))
		return -1;

	for (unsigned int i = 0; sampled && i < plan->events->count; i++) {
		attr = perf_attr(&plan->events->events[i].spec, &plan->rights);
		attr.sample_type |= plan->max_stack ? PERF_SAMPLE_CALLCHAIN : 0;
		attr.sample_max_stack = (uint16_t)plan->max_stack;
		if (add_counter(ring, &attr, tid, (int)i, err))
			return -1;
	}
	return 0;
}

void perf_ring_set_sampling(struct perf_ring *ring, bool sampling)
{
	const struct perf_counter *counter;

	for_each_counter(counter, ring)
		if (counter->event >= 0)
			ioctl(counter->fd,
			      sampling ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

bool perf_ring_is_empty(const struct perf_ring *ring)
{
	return !ring->page ||
	       ring->position == __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);
}

/* The record at the ring's position, in one piece. */
static const struct perf_event_header *front(const struct perf_ring *ring)
{
	static uint64_t joined[(UINT16_MAX + 1) / sizeof(uint64_t)];
	size_t size = ring->plan->ring_size, offset = ring->position & (size - 1);
	const char *data = (const char *)ring->page + PAGE;
	const struct perf_event_header *record = (const void *)(data + offset);

	if (offset + record->size <= size)
		return record;
	memcpy(mempcpy(joined, record, size - offset), data, offset + record->size - size);
	return (const void *)joined;
}

static int compare_id(const void *id, const void *counter)
{
	return compare_u64(*(const uint64_t *)id, ((const struct perf_counter *)counter)->id);
}

static void tally(struct perf_ring *ring, const struct perf_event_header *record)
{
	if (record->type == PERF_RECORD_LOST && !ring->plan->rights.counts_lost) {
		/* Before Linux 6.0 this is all we get, and it does not say what was lost. */
		ring->totals.lost_samples += ((const uint64_t *)record)[2];
	} else if (record->type == PERF_RECORD_THROTTLE) {
		ring->totals.throttles++;
		ring->throttled_at = perf_record_time(record);
	} else if (record->type == PERF_RECORD_UNTHROTTLE && ring->throttled_at) {
		ring->totals.throttled_ns += perf_record_time(record) - ring->throttled_at;
		ring->throttled_at = 0;
	}
}

static bool convert(struct perf_ring *ring, const struct perf_event_header *record)
{
	const struct perf_counter *counter;
	uint64_t id;

	if (!perf_record_convert(record, ring->plan->max_stack, ring->space)) {
		tally(ring, record);
		return false;
	}
	if (record->type != PERF_RECORD_SAMPLE)
		return ring->space->head.pid;
	if (!ring->space->head.pid && ring->plan->in_container) {
		ring->totals.foreign_samples++;
		return false;
	}
	id = perf_sample_id(record);
	counter = bsearch(&id, ring->counters.items, ring->counters.count, sizeof(*counter),
			  compare_id);
	if (counter)
		ring->space->sample.event = (uint16_t)counter->event;
	return counter;
}

const struct sep_record *perf_ring_next(struct perf_ring *ring, uint64_t until)
{
	while (!perf_ring_is_empty(ring)) {
		const struct perf_event_header *record = front(ring);
		bool converted;

		if (perf_record_time(record) > until)
			break;
		converted = convert(ring, record);
		ring->position += record->size;
		__atomic_store_n(&ring->page->data_tail, ring->position, __ATOMIC_RELEASE);
		if (converted)
			return &ring->space->head;
	}
	return NULL;
}

static struct reading read_counter(const struct perf_counter *counter)
{
	struct reading reading = {};

	if (read(counter->fd, &reading, sizeof(reading)) <= 0)
		return (struct reading){ .count = counter->counted, .lost = counter->lost };
	return reading;
}

void perf_ring_count(struct perf_ring *ring)
{
	struct recorder_totals *totals = &ring->totals;
	struct perf_counter *counter;

	for_each_counter(counter, ring) {
		struct reading now = read_counter(counter);

		if (counter->event < 0) {
			totals->lost_tasks += now.lost - counter->lost;
		} else {
			totals->lost_samples += now.lost - counter->lost;
			totals->counts[counter->event] += now.count - counter->counted;
			ring->multiplexed |= now.running < now.enabled - now.enabled / 100;
		}
		counter->counted = now.count;
		counter->lost = now.lost;
	}
}

uint64_t perf_ring_died_at(const struct perf_ring *ring)
{
	uint64_t enabled = read_counter(ring->counters.items).enabled;

	/* A live event's clock runs on, though it can be too coarse to move between two reads. */
	for (int try = 0; try < 3; try++) {
		if (read_counter(ring->counters.items).enabled != enabled)
			return 0;
		usleep(5000);
	}
	return ring->opened_at + enabled;
}

void perf_ring_close(struct perf_ring *ring)
{
	const struct perf_counter *counter;

	perf_ring_count(ring);
	if (ring->page)
		munmap(ring->page, PAGE + ring->plan->ring_size);
	for_each_counter(counter, ring)
		close(counter->fd);
	free(ring->counters.items);
	memset(&ring->counters, 0, sizeof(ring->counters));
	ring->page = NULL;
}
