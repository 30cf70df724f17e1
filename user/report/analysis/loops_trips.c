// SPDX-License-Identifier: GPL-2.0
/*
 * Between two taken branches the CPU ran straight on, so a record gives each block that ran. It is
 * too short for most runs of a loop, but many records give the iterations for each exit.
 */
#include "report/analysis/loops_trips.h"

#include <math.h>
#include <sys/param.h>

#include "uapi/sepdrv.h"

#define MAX_BRANCHES	64	/* of a record */
#define MAX_STRAIGHT	256	/* blocks between two of them */
#define LEAST_EXITS	10

struct replay {
	struct survey *survey;
	uint64_t record;
	const struct survey_unit *unit;
	uint32_t block;		/* where the CPU is; NO_INDEX if that is unknown */
};

bool event_shows_trips(const struct tb7_event *event)
{
	return event->branches & SEP_BRANCH_ANY && !(event->branches & SEP_BRANCH_CALL_STACK);
}

static struct survey_part *part_of(const struct replay *replay, uint32_t loop)
{
	struct survey_part *part = &replay->survey->parts.items[replay->unit->first_part + loop];

	if (part->trips.record != replay->record) {
		part->trips.record = replay->record;
		part->trips.run = 0;
		part->trips.is_entered = false;
	}
	return part;
}

static void leave(struct trips *trips)
{
	trips->exits++;
	if (trips->is_entered) {
		trips->shortest = trips->nr_whole_runs++ ? MIN(trips->shortest, trips->run) :
							   trips->run;
		trips->longest = MAX(trips->longest, trips->run);
	}
	trips->run = 0;
	trips->is_entered = false;
}

static void iterate(struct trips *trips)
{
	trips->iterations++;
	trips->run++;
	trips->longest_seen = MAX(trips->longest_seen, trips->run);
}

/* An iteration is counted as it leaves the header. */
static void move_to(struct replay *replay, uint32_t to)
{
	const struct nest *nest = &replay->unit->nest;
	const struct loop *loops = nest->loops.items;
	uint32_t from = replay->block, loop;

	for (loop = nest->graph.blocks.items[from].loop; loop != NO_INDEX;
	     loop = loops[loop].parent) {
		struct survey_part *part = part_of(replay, loop);
		bool stays = loop_has_block(nest, loop, to);

		if (from == loops[loop].header && (stays || !part->tests_first))
			iterate(&part->trips);
		if (!stays)
			leave(&part->trips);
	}
	for (loop = nest->graph.blocks.items[to].loop;
	     loop != NO_INDEX && !loop_has_block(nest, loop, from); loop = loops[loop].parent) {
		struct trips *trips = &part_of(replay, loop)->trips;

		trips->run = 0;
		trips->is_entered = true;
	}
	replay->block = to;
}

/* The block of @location, if that is in the replay's unit. */
static uint32_t block_of(const struct replay *replay, uint32_t location)
{
	const struct survey_spot *spot = &replay->survey->spots[location];

	if (spot->unit == NO_INDEX || replay->unit != &replay->survey->units.items[spot->unit])
		return NO_INDEX;
	return graph_block_at(&replay->unit->nest.graph, spot->address);
}

/* False if the CPU cannot have got there without a branch, as when an interrupt came between. */
static bool run_on(struct replay *replay, uint32_t end)
{
	const struct block *blocks = replay->unit->nest.graph.blocks.items;

	if (end == NO_INDEX || end < replay->block || end - replay->block > MAX_STRAIGHT)
		return false;
	for (uint32_t i = replay->block; i < end; i++) {
		if (blocks[i].flow >= FLOW_JUMP || blocks[i].end != blocks[i + 1].start)
			return false;
	}
	while (replay->block < end)
		move_to(replay, replay->block + 1);
	return true;
}

static void take_branch(struct replay *replay, const struct profile_branch *branch)
{
	const struct survey_spot *target = &replay->survey->spots[branch->to];
	const struct block *blocks;
	uint32_t to;

	if (replay->block != NO_INDEX && run_on(replay, block_of(replay, branch->from))) {
		const struct block *block = &replay->unit->nest.graph.blocks.items[replay->block];
		uint64_t from = replay->survey->spots[branch->from].address;

		to = block_of(replay, branch->to);
		/* A call can be anywhere in a block, but a jump only at its end. */
		if (to != NO_INDEX && from >= block->last && block->flow >= FLOW_BRANCH &&
		    block->flow <= FLOW_INDIRECT) {
			move_to(replay, to);
			return;
		}
	}
	replay->block = NO_INDEX;
	if (target->unit == NO_INDEX)
		return;
	replay->unit = &replay->survey->units.items[target->unit];
	blocks = replay->unit->nest.graph.blocks.items;
	to = block_of(replay, branch->to);
	replay->block = to;
	/* A return to the start of a block has come by way of the one that ends in the call. */
	if (to != NO_INDEX && to && blocks[to - 1].end == target->address &&
	    blocks[to - 1].flow == FLOW_CALL && block_of(replay, branch->from) == NO_INDEX) {
		replay->block = to - 1;
		move_to(replay, to);
	}
}

void trips_count(struct survey *survey, uint32_t branch, uint64_t record)
{
	const struct profile_branch *branches = survey->view->profile->branches.items;
	struct replay replay = { .survey = survey, .record = record, .block = NO_INDEX };
	uint32_t rows[MAX_BRANCHES];
	size_t count = 0;

	for (; branch && count < MAX_BRANCHES; branch = branches[branch].older)
		rows[count++] = branch;
	while (count)
		take_branch(&replay, &branches[rows[--count]]);
}

double trips_mean(const struct trips *trips)
{
	/* Where the samples fall tilts the ratio, so runs that are all alike overrule it. */
	if (trips->nr_whole_runs && trips->shortest == trips->longest_seen &&
	    trips->exits >= LEAST_EXITS)
		return (double)trips->shortest;
	return trips->exits < LEAST_EXITS ? NAN : (double)trips->iterations / (double)trips->exits;
}
