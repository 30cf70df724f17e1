// SPDX-License-Identifier: GPL-2.0
#include <linux/slab.h>

#include "multiplex.h"

/* Out of step with the usual ticks and sampling rates. */
#define ROTATION_NS	(2718 * NSEC_PER_USEC)

struct sep_multiplex {
	struct sep_counters *set;
	struct hrtimer timer;
	unsigned int nr_groups;
	unsigned int group;	/* the group that is loaded in @set */
	u64 started_at;
	u64 remaining;	/* ns until the next rotation, while stopped */
	unsigned int nr_events;
	struct {
		struct sep_counter counter;
		u32 group_mask;
	} events[];
};

static void load_group(struct sep_multiplex *mux, unsigned int group)
{
	struct sep_counters *set = mux->set;
	unsigned int i;

	mux->group = group;
	set->end = set->counters;
	for (i = 0; i < mux->nr_events; i++)
		if (mux->events[i].group_mask & BIT(group))
			*set->end++ = mux->events[i].counter;
}

/* Copies back @set, which is in event order. An event that lost its counter leaves all groups. */
static void unload_group(struct sep_multiplex *mux)
{
	struct sep_counter *counter = mux->set->counters;
	unsigned int i;

	for (i = 0; i < mux->nr_events; i++) {
		if (counter != mux->set->end && counter->event == i)
			mux->events[i].counter = *counter++;
		else if (mux->events[i].group_mask & BIT(mux->group))
			mux->events[i].group_mask = 0;
	}
}

static void start_group(struct sep_multiplex *mux)
{
	sep_counters_start(mux->set);
	mux->started_at = ktime_get_ns();
}

static void stop_group(struct sep_multiplex *mux, bool last)
{
	struct sep_ring_control *control = mux->set->cpu->ring.control;
	u64 elapsed = ktime_get_ns() - mux->started_at;
	unsigned int i;

	sep_counters_stop(mux->set, last);
	for (i = 0; i < mux->nr_events && mux->nr_groups > 1; i++) {
		if (mux->events[i].group_mask)
			control->enabled_ns[i] += elapsed;
		if (mux->events[i].group_mask & BIT(mux->group))
			control->running_ns[i] += elapsed;
	}
}

static enum hrtimer_restart rotate(struct hrtimer *timer)
{
	struct sep_multiplex *mux = container_of(timer, struct sep_multiplex, timer);

	stop_group(mux, false);
	unload_group(mux);
	load_group(mux, (mux->group + 1) % mux->nr_groups);
	start_group(mux);
	hrtimer_set_expires(timer, mux->started_at + ROTATION_NS);
	return HRTIMER_RESTART;
}

struct sep_multiplex *sep_multiplex_create(struct sep_counters *set,
					   const struct sep_assignment *assignments,
					   unsigned int nr_groups)
{
	struct sep_cpu *cpu = set->cpu;
	struct sep_collection *col = cpu->collection;
	struct sep_multiplex *mux = kzalloc_node(struct_size(mux, events, col->nr_events),
						 GFP_KERNEL_ACCOUNT, cpu_to_node(cpu->id));
	unsigned int i;

	if (!mux)
		return NULL;
	mux->set = set;
	mux->nr_groups = nr_groups;
	mux->remaining = ROTATION_NS;
	mux->nr_events = col->nr_events;
	hrtimer_setup(&mux->timer, rotate, CLOCK_MONOTONIC, HRTIMER_MODE_ABS_PINNED_HARD);
	for (i = 0; i < col->nr_events; i++) {
		struct sep_counter *counter = &mux->events[i].counter;

		mux->events[i].group_mask = assignments[i].group_mask;
		*counter = (struct sep_counter){
			.hw = assignments[i].hw,
			.total = &cpu->ring.control->counts[i],
			.event = i,
			.min_overshoot = S64_MAX,
			.counts_kernel = col->events[i].flags & SEP_EVENT_KERNEL,
			.always_counts = col->events[i].kind == SEP_EVENT_GENERIC &&
					 col->events[i].config <= SEP_GENERIC_INSTRUCTIONS &&
					 col->events[i].flags & SEP_EVENT_KERNEL,
			.overdue_at = U64_MAX,
		};
		counter->distance = sep_period_init(&counter->period, &col->events[i]);
	}
	if (nr_groups > 1)
		sep_collection_flag(col, SEP_STATE_MULTIPLEXED);
	return mux;
}

static void restore_groups(struct sep_multiplex *mux, unsigned int count)
{
	while (count--) {
		load_group(mux, count);
		sep_counters_restore(mux->set);
	}
}

int sep_multiplex_save(struct sep_multiplex *mux, struct sep_refusal *refusal)
{
	struct sep_counters *set = mux->set;
	unsigned int group;
	u64 global = 0;
	int err;

	for (group = 0; group < mux->nr_groups; group++) {
		load_group(mux, group);
		err = sep_counters_save(set, refusal);
		/* Only the first group sees the global control's original value. */
		if (!group)
			global = set->saved_global;
		set->saved_global = global;
		if (err) {
			restore_groups(mux, group);
			return err;
		}
		unload_group(mux);
	}
	load_group(mux, 0);
	return 0;
}

void sep_multiplex_restore(struct sep_multiplex *mux)
{
	unload_group(mux);
	restore_groups(mux, mux->nr_groups);
}

void sep_multiplex_start(struct sep_multiplex *mux)
{
	start_group(mux);
	if (mux->nr_groups > 1)
		hrtimer_start(&mux->timer, mux->started_at + mux->remaining,
			      HRTIMER_MODE_ABS_PINNED_HARD);
}

/* The timer is pinned to this CPU, so its callback cannot be running. */
void sep_multiplex_stop(struct sep_multiplex *mux, bool last)
{
	if (hrtimer_try_to_cancel(&mux->timer) > 0)
		mux->remaining = max_t(s64, hrtimer_get_expires(&mux->timer) - ktime_get_ns(), 0);
	stop_group(mux, last);
}

void sep_multiplex_count(struct sep_multiplex *mux)
{
	stop_group(mux, false);
	start_group(mux);
}
