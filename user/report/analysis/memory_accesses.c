// SPDX-License-Identifier: GPL-2.0
#include "report/analysis/memory_accesses.h"

#include <linux/perf_event.h>
#include <math.h>
#include <sys/param.h>

#include "profile/stack.h"

#define FEW_PROCESSES 8

struct range_table {
	struct access_ranges *ranges;
	size_t closed;		/* the first so many ranges are complete, and not in @idmap */
	struct idmap idmap;
	struct contributors threads, functions;
};

struct summing {
	const struct profile *profile;
	struct accesses *accesses;
	uint32_t *first_regions;
	struct range_table lines, mappings;

	/* Positions count the samples from 1. */
	uint64_t *last_samples;		/* by process, if there are many */
	uint64_t position, open_until;	/* the latter is the last of any process that has lines */
};

/* The level comes as a number, as older flag bits, or both. A miss names the level it missed. */
static enum access_source source_of(uint64_t detail)
{
	union perf_mem_data_src source = { .val = detail };
	unsigned int number = source.mem_lvl_num, bits = source.mem_lvl;

	if (number == PERF_MEM_LVLNUM_RAM ||
	    bits & (PERF_MEM_LVL_LOC_RAM | PERF_MEM_LVL_REM_RAM1 | PERF_MEM_LVL_REM_RAM2))
		return SOURCE_DRAM;
	if (bits & PERF_MEM_LVL_MISS || source.mem_remote)
		return SOURCE_OTHER;
	if (number == PERF_MEM_LVLNUM_L1 || bits & PERF_MEM_LVL_L1)
		return SOURCE_L1;
	if (number == PERF_MEM_LVLNUM_L2 || bits & PERF_MEM_LVL_L2)
		return SOURCE_L2;
	return number == PERF_MEM_LVLNUM_L3 || bits & PERF_MEM_LVL_L3 ? SOURCE_L3 : SOURCE_OTHER;
}

void access_add(struct access_sum *sum, const struct tb7_sample *sample)
{
	sum->count++;
	sum->timed += sample->weight != 0;
	sum->latency += sample->weight;
	sum->sources[source_of(sample->detail)]++;
}

double access_mean_latency(const struct access_sum *sum)
{
	return sum->timed ? (double)sum->latency / (double)sum->timed : NAN;
}

double access_percent(const struct access_sum *part, const struct access_sum *whole)
{
	return whole->latency ? histogram_percent(part->latency, whole->latency) :
				histogram_percent(part->count, whole->count);
}

static void add_to_range(struct range_table *range_table, const struct profile *profile,
			 const struct tb7_sample *sample, uint64_t address)
{
	const struct profile_thread *thread = &profile->threads.items[sample->thread];
	uint32_t number = (uint32_t)range_table->closed +
			  idmap_get(&range_table->idmap, address,
				    pair_of(thread->process, sample->link));
	struct access_range *range;

	if (number == range_table->ranges->count)
		*array_push(range_table->ranges) = (struct access_range){
			.address = address, .process = thread->process,
			.region = (uint32_t)sample->link,
		};
	range = &range_table->ranges->items[number];
	access_add(&range->sum, sample);
	contributors_add(&range_table->threads, &range->thread, number, thread->first, 1);
	contributors_add(&range_table->functions, &range->function, number,
			 stack_leaf(profile, (uint32_t)sample->location), sample->weight ?: 1);
}

static int compare_ranges(const void *left, const void *right)
{
	const struct access_range *a = left, *b = right;

	return compare_u64(b->sum.latency, a->sum.latency) ?:
	       compare_u64(b->sum.count, a->sum.count) ?: compare_u64(a->address, b->address) ?:
	       compare_u64(a->process, b->process);
}

static void finish_ranges(struct range_table *range_table)
{
	array_sort(range_table->ranges->items, range_table->ranges->count,
		   sizeof(struct access_range), compare_ranges);
	idmap_free(&range_table->idmap);
	contributors_free(&range_table->threads);
	contributors_free(&range_table->functions);
	*range_table = (struct range_table){ range_table->ranges,
					     .closed = range_table->ranges->count };
}

static void find_last_samples(void *context, const struct tb7_sample *samples, size_t count)
{
	struct summing *summing = context;

	for (size_t i = 0; i < count; i++)
		summing->last_samples[summing->profile->threads.items[samples[i].thread].process] =
			++summing->position;
}

/* Between the files of a merge no line can gain any more, so the lightest can go. */
static void drop_light_lines(struct summing *summing)
{
	struct access_ranges *lines = summing->lines.ranges;

	if (!summing->last_samples || summing->position <= summing->open_until ||
	    lines->count < 2 * ACCESS_LINES_KEPT)
		return;
	finish_ranges(&summing->lines);
	lines->count = ACCESS_LINES_KEPT;
	summing->lines.closed = lines->count;
	summing->accesses->lacks_lines = true;
}

static void add_samples(void *context, const struct tb7_sample *samples, size_t count)
{
	struct summing *summing = context;
	const struct profile *profile = summing->profile;

	for (const struct tb7_sample *sample = samples; sample < samples + count; sample++) {
		const struct tb7_event *event = &profile->events.items[sample->event];
		uint32_t process = profile->threads.items[sample->thread].process;
		struct tb7_sample access = *sample;

		summing->position++;
		if (!(event->flags & SEP_EVENT_MEMORY) || event_is_timed(event) ||
		    sample->flags & TB7_SAMPLE_IDLE)
			continue;
		drop_light_lines(summing);
		if (summing->last_samples)
			summing->open_until =
				MAX(summing->open_until, summing->last_samples[process]);
		access.link = summing->first_regions[sample->link];
		access_add(&summing->accesses->all, &access);
		add_to_range(&summing->lines, profile, &access,
			     access.address & ~(uint64_t)(CACHE_LINE_SIZE - 1));
		add_to_range(&summing->mappings, profile, &access,
			     access.link ? profile->regions.items[access.link].start :
			     access.address >= KERNEL_HALF ? KERNEL_HALF : 0);
	}
}

/* A mapping gets a new row whenever it grows, as the heap does. Maps each row to the first. */
static uint32_t *find_first_regions(const struct profile *profile)
{
	uint32_t *firsts = xcalloc(profile->regions.count, sizeof(*firsts));
	uint32_t __autofree *by_number = xcalloc(profile->regions.count, sizeof(*by_number));
	struct idmap __cleanup(idmap_free) names = {}, ranges = {};

	for (uint32_t i = 1; i < profile->regions.count; i++) {
		const struct tb7_region *region = &profile->regions.items[i];
		uint32_t name = idmap_get_text(&names, region->name);
		uint32_t number =
			idmap_get(&ranges, pair_of(region->process, name), region->start);

		by_number[number] = by_number[number] ?: i;
		firsts[i] = by_number[number];
	}
	return firsts;
}

int accesses_find(struct accesses *accesses, struct profile *profile, struct error *err)
{
	struct summing summing = {
		.profile = profile,
		.accesses = accesses,
		.first_regions = find_first_regions(profile),
		.lines.ranges = &accesses->lines,
		.mappings.ranges = &accesses->mappings,
	};
	int failed = 0;

	*accesses = (struct accesses){};
	if (profile->processes.count > FEW_PROCESSES) {
		summing.last_samples = xcalloc(profile->processes.count, sizeof(uint64_t));
		failed = profile_each_sample(profile, find_last_samples, &summing, err);
		summing.position = 0;
	}
	failed = failed ?: profile_each_sample(profile, add_samples, &summing, err);
	finish_ranges(&summing.lines);
	if (accesses->lacks_lines)
		accesses->lines.count = ACCESS_LINES_KEPT;
	finish_ranges(&summing.mappings);
	free(summing.first_regions);
	free(summing.last_samples);
	return failed;
}

void accesses_free(struct accesses *accesses)
{
	free(accesses->lines.items);
	free(accesses->mappings.items);
}
