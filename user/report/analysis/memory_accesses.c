// SPDX-License-Identifier: GPL-2.0
#include "analysis/accesses.h"

#include <linux/perf_event.h>
#include <math.h>

#include "profile/stack.h"

struct placing {
	struct access_places *places;
	struct numbering numbering;
	struct leaders threads, functions;
};

struct finding {
	const struct profile *profile;
	struct accesses *accesses;
	uint32_t *first_regions;
	struct placing lines, mappings;
};

/* The kernel gives the level as a number, in older bits, or both. A miss names the level missed. */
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
	return whole->latency ? tally_percent(part->latency, whole->latency) :
				tally_percent(part->count, whole->count);
}

static void add_to_place(struct placing *placing, const struct profile *profile,
			 const struct tb7_sample *sample, uint64_t address)
{
	const struct profile_thread *thread = &profile->threads.items[sample->thread];
	uint32_t number = numbering_get(&placing->numbering, address,
					pair_of(thread->process, sample->link));
	struct access_place *place;

	if (number == placing->places->count)
		*array_push(placing->places) = (struct access_place){
			.address = address, .process = thread->process,
			.region = (uint32_t)sample->link,
		};
	place = &placing->places->items[number];
	access_add(&place->sum, sample);
	leaders_add(&placing->threads, &place->thread, number, thread->first, 1);
	leaders_add(&placing->functions, &place->function, number,
		    stack_leaf(profile, (uint32_t)sample->location), sample->weight ?: 1);
}

static void add_samples(void *context, const struct tb7_sample *samples, size_t count)
{
	struct finding *finding = context;
	const struct profile *profile = finding->profile;

	for (const struct tb7_sample *sample = samples; sample < samples + count; sample++) {
		const struct tb7_event *event = &profile->events.items[sample->event];
		struct tb7_sample access = *sample;

		if (!(event->flags & SEP_EVENT_MEMORY) || event_is_timed(event) ||
		    sample->flags & TB7_SAMPLE_IDLE)
			continue;
		access.link = finding->first_regions[sample->link];
		access_add(&finding->accesses->all, &access);
		add_to_place(&finding->lines, profile, &access,
			     access.address & ~(uint64_t)(CACHE_LINE_SIZE - 1));
		add_to_place(&finding->mappings, profile, &access,
			     access.link ? profile->regions.items[access.link].start :
			     access.address >= KERNEL_HALF ? KERNEL_HALF : 0);
	}
}

/* A mapping has a new row whenever it grows, as the heap does. The first stands for them all. */
static uint32_t *find_first_regions(const struct profile *profile)
{
	uint32_t *firsts = xcalloc(profile->regions.count, sizeof(*firsts));
	uint32_t *by_number = xcalloc(profile->regions.count, sizeof(*by_number));
	struct numbering names = {}, places = {};

	for (uint32_t i = 1; i < profile->regions.count; i++) {
		const struct tb7_region *region = &profile->regions.items[i];
		uint32_t name = numbering_get_text(&names, region->name);
		uint32_t number =
			numbering_get(&places, pair_of(region->process, name), region->start);

		by_number[number] = by_number[number] ?: i;
		firsts[i] = by_number[number];
	}
	numbering_free(&names);
	numbering_free(&places);
	free(by_number);
	return firsts;
}

static int compare_places(const void *left, const void *right)
{
	const struct access_place *a = left, *b = right;

	return compare_u64(b->sum.latency, a->sum.latency) ?:
	       compare_u64(b->sum.count, a->sum.count) ?: compare_u64(a->address, b->address) ?:
	       compare_u64(a->process, b->process);
}

static void end_placing(struct placing *placing)
{
	array_sort(placing->places->items, placing->places->count, sizeof(struct access_place),
		   compare_places);
	numbering_free(&placing->numbering);
	leaders_free(&placing->threads);
	leaders_free(&placing->functions);
}

int accesses_find(struct accesses *accesses, struct profile *profile, struct error *err)
{
	struct finding finding = {
		.profile = profile,
		.accesses = accesses,
		.first_regions = find_first_regions(profile),
		.lines.places = &accesses->lines,
		.mappings.places = &accesses->mappings,
	};
	int failed;

	*accesses = (struct accesses){};
	failed = profile_each_sample(profile, add_samples, &finding, err);
	end_placing(&finding.lines);
	end_placing(&finding.mappings);
	free(finding.first_regions);
	if (failed)
		accesses_free(accesses);
	return failed;
}

void accesses_free(struct accesses *accesses)
{
	free(accesses->lines.items);
	free(accesses->mappings.items);
}
