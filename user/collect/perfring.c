// SPDX-License-Identifier: GPL-2.0
#include "collect/perfring.h"

#include <errno.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "profile/cgroups.h"

#define PAGE 4096UL

#define for_each_counter(counter, ring) \
	for (size_t i_ = 0;             \
	     i_ < (ring)->counters.count && ((counter) = &(ring)->counters.items[i_]); i_++)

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
	const struct perf_counter *last = ring->counters.count ?
					  &ring->counters.items[ring->counters.count - 1] : NULL;
	struct perf_counter counter = { .event = event };
	int errnum;

	attr->inherit = tid >= 0;
	counter.fd = perf_open(attr, tid, (int)ring->cpu,
			       last && last->event == COUNTER_LEADER ? last->fd : -1);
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

static int add_event(struct perf_ring *ring, pid_t tid, unsigned int event, struct error *err)
{
	struct perf_event_attr attr, leader;

	if (!perf_plan_event(ring->plan, event, ring->cpu, &attr) ||
	    !add_counter(ring, &attr, tid, (int)event, err))
		return 0;
	if (errno != ENODATA)
		return -1;
	leader = perf_plan_leader(&attr);
	return add_counter(ring, &leader, tid, COUNTER_LEADER, err) ?:
	       add_counter(ring, &attr, tid, (int)event, err);
}

int perf_ring_add(struct perf_ring *ring, pid_t tid, bool sampled, struct error *err)
{
	const struct perf_plan *plan = ring->plan;
	struct perf_event_attr attr = perf_plan_tasks(plan);
	bool first = !ring->page;

	ring->of_threads = tid >= 0;
	if (add_counter(ring, &attr, tid, COUNTER_TASKS, err))
		return -1;
	/* Any task can load or free a BPF program that the target then runs. */
	attr = perf_plan_code(plan);
	if (first && plan->rights.all_tasks && plan->rights.kernel &&
	    add_counter(ring, &attr, -1, COUNTER_TASKS, err) && errno != ENODEV)
		return -1;
	attr = perf_plan_wakes(plan);
	if (plan->waking.id && add_counter(ring, &attr, tid, COUNTER_WAKES, err))
		return -1;
	if (!sampled)
		return 0;
	/* A thread's event on one CPU counts as enabled while the thread is on any. */
	attr = perf_attr(NULL, &plan->rights);
	if (tid >= 0 && events_count_hardware(plan->events) &&
	    add_counter(ring, &attr, tid, COUNTER_TIME, err))
		return -1;
	for (unsigned int i = 0; i < plan->events->count; i++)
		if (add_event(ring, tid, i, err))
			return -1;
	return 0;
}

void perf_ring_set_sampling(struct perf_ring *ring, bool sampling)
{
	const struct perf_counter *counter;

	for_each_counter(counter, ring)
		if (counter->event != COUNTER_TASKS)
			ioctl(counter->fd,
			      sampling ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

static bool is_empty(const struct perf_ring *ring)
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

static const struct perf_counter *counter_of(const struct perf_ring *ring,
					     const struct perf_sample *sample)
{
	return bsearch(&sample->id, ring->counters.items, ring->counters.count,
		       sizeof(struct perf_counter), compare_id);
}

static const struct sep_record *convert_sample(struct perf_ring *ring, int event,
					       const struct perf_sample *sample)
{
	const struct perf_plan *plan = ring->plan;
	union record_space *space = event == plan->wait_event ? ring->leaving : ring->space;

	if (event == COUNTER_WAKES)
		return perf_waking_convert(&plan->waking, sample, &space->task) ? &space->head :
										  NULL;
	if (!sample->pid && plan->in_container) {
		ring->totals.foreign_samples += event != plan->wait_event;
		return NULL;
	}
	perf_sample_convert(sample, &plan->layouts[event], space);
	space->sample.event = (uint16_t)event;
	return space == ring->leaving ? NULL : &space->head;
}

/* The sample has the stack, and the switch that follows it the rest. Either can come alone. */
static const struct sep_record *convert_switch(struct perf_ring *ring,
					       const struct perf_event_header *record)
{
	struct sep_record head = perf_record_switch(record);
	struct sep_sample *sample = &ring->leaving->sample;

	if (head.type == SEP_RECORD_RUN) {
		sample->head.tid = 0;
		ring->space->head = head;
		return head.tid ? &ring->space->head : NULL;
	}
	if (sample->head.tid != head.tid)
		*sample = (struct sep_sample){
			.head = { head.type, 0, sizeof(*sample), 0, head.pid, head.tid },
			.event = (uint16_t)ring->plan->wait_event,
		};
	sample->head.flags |= head.flags;
	sample->head.time = head.time;
	return head.tid ? &sample->head : NULL;
}

static const struct sep_record *convert_other(struct perf_ring *ring,
					      const struct perf_event_header *record)
{
	const struct sep_record *head = &ring->space->head;

	if (record->type == PERF_RECORD_SWITCH || record->type == PERF_RECORD_SWITCH_CPU_WIDE)
		return convert_switch(ring, record);
	if (!perf_record_convert(record, ring->space)) {
		tally(ring, record);
		return NULL;
	}
	/* Where samples will not tell: most moves come just before an exec. */
	if (head->type == SEP_RECORD_EXEC && head->pid &&
	    (!ring->plan->has_cgroups || ring->plan->doubtful_cgroup))
		ring->space->task.cgroup = cgroup_of_process((pid_t)head->pid);
	return head->pid || head->type == SEP_RECORD_CODE ? head : NULL;
}

/* perf reports no moves between cgroups, so a sample that may show one is preceded by a record. */
static bool report_cgroup(struct perf_ring *ring, int event, const struct perf_sample *sample)
{
	uint64_t cgroup = event < 0 ? 0 : perf_sample_cgroup(sample, &ring->plan->layouts[event]);

	if (!cgroup || cgroup == ring->plan->doubtful_cgroup || !sample->pid ||
	    (sample->tid == ring->last_tid && cgroup == ring->last_cgroup))
		return false;
	ring->last_tid = sample->tid;
	ring->last_cgroup = cgroup;
	ring->space->task = (struct sep_task){
		.head = { SEP_RECORD_CGROUP, 0, sizeof(struct sep_task), sample->time, sample->pid,
			  sample->tid },
		.cgroup = cgroup,
	};
	return true;
}

const struct sep_record *perf_ring_next(struct perf_ring *ring, uint64_t until)
{
	const struct sep_record *converted = NULL;

	while (!converted && !is_empty(ring)) {
		const struct perf_event_header *record = front(ring);

		if (perf_record_time(record) > until)
			break;
		if (record->type == PERF_RECORD_SAMPLE) {
			const struct perf_counter *counter = counter_of(ring, (const void *)record);

			if (counter && report_cgroup(ring, counter->event, (const void *)record))
				return &ring->space->head;
			if (counter)
				converted = convert_sample(ring, counter->event,
							   (const void *)record);
		} else {
			converted = convert_other(ring, record);
		}
		ring->position += record->size;
		__atomic_store_n(&ring->page->data_tail, ring->position, __ATOMIC_RELEASE);
	}
	return converted;
}

static struct perf_reading read_counter(const struct perf_counter *counter)
{
	struct perf_reading reading = {};

	return read(counter->fd, &reading, sizeof(reading)) > 0 ? reading : counter->last;
}

/* The events are started and read one after another, which must not look like taking turns. */
static void settle_times(struct perf_ring *ring, uint32_t events)
{
	struct recorder_totals *totals = &ring->totals;

	for (unsigned int i = 0; i < ring->plan->events->count; i++) {
		uint64_t enabled = ring->could_run_ns ?: ring->enabled_ns[i];
		uint64_t slack = enabled / 50 + NSEC_PER_MSEC / 2;
		bool took_turns = totals->running_ns[i] + slack < enabled;

		if (!(events >> i & 1))
			continue;
		totals->enabled_ns[i] = took_turns ? enabled : totals->running_ns[i];
		ring->multiplexed |= took_turns;
	}
}

void perf_ring_count(struct perf_ring *ring)
{
	struct recorder_totals *totals = &ring->totals;
	struct perf_counter *counter;
	uint32_t hardware = 0;

	for_each_counter(counter, ring) {
		struct perf_reading now = read_counter(counter), then = counter->last;
		int event = counter->event;

		counter->last = now;
		*(event < 0 ? &totals->lost_tasks : &totals->lost_samples) += now.lost - then.lost;
		if (event == COUNTER_TIME)
			ring->could_run_ns += now.running - then.running;
		if (event < 0)
			continue;
		totals->counts[event] += now.count - then.count;
		if (!event_is_hardware(&ring->plan->events->events[event].spec))
			continue;
		hardware |= 1U << event;
		totals->running_ns[event] += now.running - then.running;
		if (!ring->of_threads)
			ring->enabled_ns[event] += now.enabled - then.enabled;
	}
	if (hardware)
		settle_times(ring, hardware);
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
