// SPDX-License-Identifier: GPL-2.0
#include <linux/slab.h>

#include "compat.h"
#include "turns.h"

/* Out of step with the usual ticks and sampling rates. */
#define TURN_NS		(2718 * NSEC_PER_USEC)

struct sep_turns {
	struct sep_counters *set;
	struct hrtimer timer;
	unsigned int nr_turns;
	unsigned int turn;	/* whose counters are in @set */
	u64 since;		/* when it was started */
	u64 left;		/* of that turn, while stopped */
	unsigned int nr_events;
	struct {
		struct sep_counter counter;
		u32 turns;
	} events[];
};

static void load(struct sep_turns *turns, unsigned int turn)
{
	struct sep_counters *set = turns->set;
	unsigned int i;

	turns->turn = turn;
	set->end = set->counters;
	for (i = 0; i < turns->nr_events; i++)
		if (turns->events[i].turns & BIT(turn))
			*set->end++ = turns->events[i].counter;
}

/* An event whose counter was given up has no more turns. The set keeps the events' order. */
static void unload(struct sep_turns *turns)
{
	struct sep_counter *counter = turns->set->counters;
	unsigned int i;

	for (i = 0; i < turns->nr_events; i++) {
		if (counter != turns->set->end && counter->event == i)
			turns->events[i].counter = *counter++;
		else if (turns->events[i].turns & BIT(turns->turn))
			turns->events[i].turns = 0;
	}
}

static void begin_turn(struct sep_turns *turns)
{
	sep_counters_start(turns->set);
	turns->since = ktime_get_ns();
}

static void end_turn(struct sep_turns *turns, bool last)
{
	struct sep_ring_control *control = turns->set->cpu->ring.control;
	u64 took = ktime_get_ns() - turns->since;
	unsigned int i;

	sep_counters_stop(turns->set, last);
	for (i = 0; i < turns->nr_events && turns->nr_turns > 1; i++) {
		if (turns->events[i].turns)
			control->enabled_ns[i] += took;
		if (turns->events[i].turns & BIT(turns->turn))
			control->running_ns[i] += took;
	}
}

static enum hrtimer_restart next_turn(struct hrtimer *timer)
{
	struct sep_turns *turns = container_of(timer, struct sep_turns, timer);

	end_turn(turns, false);
	unload(turns);
	load(turns, (turns->turn + 1) % turns->nr_turns);
	begin_turn(turns);
	hrtimer_set_expires(timer, turns->since + TURN_NS);
	return HRTIMER_RESTART;
}

struct sep_turns *sep_turns_make(struct sep_counters *set, const struct sep_placement *places,
				 unsigned int nr_turns)
{
	struct sep_cpu *cpu = set->cpu;
	struct sep_collection *col = cpu->collection;
	struct sep_turns *turns = kzalloc_node(struct_size(turns, events, col->nr_events),
					       GFP_KERNEL_ACCOUNT, cpu_to_node(cpu->id));
	unsigned int i;

	if (!turns)
		return NULL;
	turns->set = set;
	turns->nr_turns = nr_turns;
	turns->left = TURN_NS;
	turns->nr_events = col->nr_events;
	hrtimer_setup(&turns->timer, next_turn, CLOCK_MONOTONIC, HRTIMER_MODE_ABS_PINNED_HARD);
	for (i = 0; i < col->nr_events; i++) {
		struct sep_counter *counter = &turns->events[i].counter;

		turns->events[i].turns = places[i].turns;
		*counter = (struct sep_counter){
			.slot = places[i].slot,
			.total = &cpu->ring.control->counts[i],
			.event = i,
			.least_past = S64_MAX,
			.counts_kernel = col->events[i].flags & SEP_EVENT_KERNEL,
			.never_rests = col->events[i].kind == SEP_EVENT_GENERIC &&
				       col->events[i].config <= SEP_GENERIC_INSTRUCTIONS &&
				       col->events[i].flags & SEP_EVENT_KERNEL,
			.overdue_at = U64_MAX,
		};
		counter->distance = sep_period_init(&counter->period, &col->events[i]);
	}
	if (nr_turns > 1)
		sep_collection_flag(col, SEP_STATE_MULTIPLEXED);
	return turns;
}

static void restore_first(struct sep_turns *turns, unsigned int count)
{
	while (count--) {
		load(turns, count);
		sep_counters_restore(turns->set);
	}
}

int sep_turns_save(struct sep_turns *turns, struct sep_refusal *refusal)
{
	struct sep_counters *set = turns->set;
	unsigned int turn;
	u64 global = 0;
	int err;

	for (turn = 0; turn < turns->nr_turns; turn++) {
		load(turns, turn);
		err = sep_counters_save(set, refusal);
		/* Only the first turn finds the global control as it was. */
		if (!turn)
			global = set->saved_global;
		set->saved_global = global;
		if (err) {
			restore_first(turns, turn);
			return err;
		}
		unload(turns);
	}
	load(turns, 0);
	return 0;
}

void sep_turns_restore(struct sep_turns *turns)
{
	unload(turns);
	restore_first(turns, turns->nr_turns);
}

void sep_turns_start(struct sep_turns *turns)
{
	begin_turn(turns);
	if (turns->nr_turns > 1)
		hrtimer_start(&turns->timer, turns->since + turns->left,
			      HRTIMER_MODE_ABS_PINNED_HARD);
}

/* The timer is this CPU's, so it cannot be running. */
void sep_turns_stop(struct sep_turns *turns, bool last)
{
	if (hrtimer_try_to_cancel(&turns->timer) > 0)
		turns->left = max_t(s64, hrtimer_get_expires(&turns->timer) - ktime_get_ns(), 0);
	end_turn(turns, last);
}

void sep_turns_check(struct sep_turns *turns)
{
	sep_counters_check(turns->set);
}

void sep_turns_count(struct sep_turns *turns)
{
	end_turn(turns, false);
	begin_turn(turns);
}
