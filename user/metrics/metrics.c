// SPDX-License-Identifier: GPL-2.0
#include "metrics/metrics.h"

#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "base/util.h"
#include "events/names.h"
#include "metrics/tma_events.h"
#include "metrics/tma_tree.h"

#define ROLES_OVERVIEW (ROLE_BIT(ROLE_TIME) | ROLES_CPI | ROLES_TOP_DOWN)

const struct analysis analyses[] = {
	{ { "hotspots" }, ANALYSIS_HOTSPOTS, ROLES_CPI, 0, STACKS_DWARF, false,
	  .description =
	  "Time, CPI and call stacks by function; by the clock where there is no PMU" },
	{ { "advanced-hotspots" }, ANALYSIS_HOTSPOTS, ROLES_CPI, ROLES_CPI, STACKS_DWARF, true,
	  .description = "The same, on hardware events only" },
	{ { "memory-access" }, ANALYSIS_MEMORY, ROLES_CPI | ROLES_MEMORY | ROLE_BIT(ROLE_ACCESSES),
	  ROLES_MEMORY, STACKS_NONE, false,
	  .description =
	  "Loads, stores and misses by function; latency by cache line and mapping" },
	{ { "uarch-exploration" }, ANALYSIS_UARCH, ROLES_CPI | ROLES_TOP_DOWN, ROLES_TOP_DOWN,
	  STACKS_NONE, false,
	  .description = "The top-down tree, for the run and by function",
	  .levels = TMA_MAX_LEVEL },
	{ { "threading", "concurrency", "locksandwaits" }, ANALYSIS_THREADING, ROLE_BIT(ROLE_TIME),
	  0, STACKS_DWARF, false,
	  .description = "Time off the CPU, by reason, stack and waker; busy CPUs" },
	{ { "survey" }, ANALYSIS_SURVEY, ROLE_BIT(ROLE_CYCLES), 0, STACKS_DWARF, false,
	  .description = "The hot loops, their vectors, and why any is scalar" },
	{ { "hpc-performance" }, ANALYSIS_HPC, ROLES_OVERVIEW, 0, STACKS_DWARF, false,
	  .description = "CPU use, memory stalls, vectorization and the top loops",
	  .levels = 1, .metrics = "memory_bound,dram_bound" },
	{ { "performance-snapshot" }, ANALYSIS_SNAPSHOT, ROLES_OVERVIEW, 0, STACKS_NONE, false,
	  .description = "One page, and which analysis to run next",
	  .levels = 1, .metrics = "memory_bound" },
	{}
};

const struct keywords analysis_names = KEYWORDS_OF("analysis", analyses);

#define SUM(role, sum)	{ ROLE_##role, (sum), NULL }
#define PRECISE(event)	{ ROLE_ACCESSES, (event), ":PRECISE=YES:sa=10007" }

/*
 * Each role's, in order of preference. Misses come only from events that count retired loads: the
 * caches' own counts include stores and prefetches. Zen has none, and gives its demand fills.
 */
static const struct role_events role_events[] = {
	SUM(TIME, "cpu-clock"),
	SUM(CYCLES, "cycles"),
	SUM(INSTRUCTIONS, "instructions"),

	SUM(LOADS, "MEM_INST_RETIRED.ALL_LOADS"),
	SUM(LOADS, "MEM_UOPS_RETIRED.ALL_LOADS"),
	SUM(LOADS, "MEM_INST_RETIRED.LOADS"),
	SUM(LOADS, "ls_dispatch.pure_ld + ls_dispatch.ld_st"),
	SUM(LOADS, "ls_dispatch.ld_dispatch + ls_dispatch.ld_st_dispatch"),
	SUM(LOADS, "ls_dispatch.ld_dispatch"),
	SUM(STORES, "MEM_INST_RETIRED.ALL_STORES"),
	SUM(STORES, "MEM_UOPS_RETIRED.ALL_STORES"),
	SUM(STORES, "MEM_INST_RETIRED.STORES"),
	SUM(STORES, "ls_dispatch.pure_st + ls_dispatch.ld_st"),
	SUM(STORES, "ls_dispatch.store_dispatch + ls_dispatch.ld_st_dispatch"),
	SUM(STORES, "ls_dispatch.store_dispatch"),

	SUM(L1_MISSES, "MEM_LOAD_RETIRED.L1_MISS"),
	SUM(L1_MISSES, "MEM_LOAD_UOPS_RETIRED.L1_MISS"),
	SUM(L1_MISSES, "MEM_UOPS_RETIRED.L1_MISS_LOADS"),
	SUM(LLC_MISSES, "MEM_LOAD_RETIRED.L3_MISS"),
	SUM(LLC_MISSES, "MEM_LOAD_L2_MISS_RETIRED.L3_MISS"),
	SUM(LLC_MISSES, "MEM_LOAD_UOPS_RETIRED.L3_MISS"),
	SUM(LLC_MISSES, "MEM_LOAD_UOPS_RETIRED.LLC_MISS"),
	SUM(LLC_MISSES, "MEM_LOAD_UOPS_MISC_RETIRED.LLC_MISS"),
	SUM(LLC_MISSES, "MEM_LOAD_RETIRED.LLC_MISS"),
	SUM(LLC_MISSES, "MEM_LOAD_UOPS_L3_MISS_RETIRED.ALL"),
	SUM(LLC_MISSES, "MEM_LOAD_UOPS_RETIRED.DRAM_HIT"),
	SUM(LLC_MISSES, "MEM_UOPS_RETIRED.L2_MISS_LOADS"),

	SUM(L1_FILLS, "ls_dmnd_fills_from_sys.all"),
	/* Zen 2 and 3 have no name for all the sources together. */
	SUM(L1_FILLS, "ls_dmnd_fills_from_sys.lcl_l2:umask=0x5f"),
	SUM(L1_FILLS, "ls_refills_from_sys.ls_mabresp_lcl_l2:umask=0x5b"),
	SUM(L1_FILLS, "ls_mab_alloc.loads + ls_mab_alloc.stores"),
	SUM(DRAM_FILLS, "ls_dmnd_fills_from_sys.dram_io_all"),
	SUM(DRAM_FILLS,
	    "ls_dmnd_fills_from_sys.dram_io_near + ls_dmnd_fills_from_sys.dram_io_far"),
	SUM(DRAM_FILLS,
	    "ls_dmnd_fills_from_sys.mem_io_local + ls_dmnd_fills_from_sys.mem_io_remote"),
	SUM(DRAM_FILLS,
	    "ls_refills_from_sys.ls_mabresp_lcl_dram + ls_refills_from_sys.ls_mabresp_rmt_dram"),

	PRECISE("MEM_TRANS_RETIRED.LOAD_LATENCY_GT_4"),
	PRECISE("MEM_UOPS_RETIRED.LOAD_LATENCY_GT_4"),
	PRECISE("MEM_INST_RETIRED.LATENCY_ABOVE_THRESHOLD_4"),
};

const struct analysis *analysis_find(const char *name)
{
	for (const struct analysis *analysis = analyses; analysis->names[0]; analysis++)
		for (size_t i = 0; i < ARRAY_SIZE(analysis->names) && analysis->names[i]; i++)
			if (!strcasecmp(analysis->names[i], name))
				return analysis;
	return NULL;
}

const struct role_events *role_choose(enum role role, event_test_fn *has, const void *context)
{
	for (size_t i = 0; i < ARRAY_SIZE(role_events); i++)
		if (role_events[i].role == role && terms_exist(role_events[i].sum, has, context))
			return &role_events[i];
	return NULL;
}

static bool is_listed(const struct event_list *list, const char *name)
{
	const struct generic_event *generic = generic_find(name);

	for (unsigned int i = 0; i < list->count; i++)
		if (!strcmp(list->events[i].name, name) ||
		    (generic && generic == generic_find(list->events[i].name)))
			return true;
	return false;
}

static int add_role(struct event_list *list, const struct role_events *chosen, struct error *err)
{
	struct term term;

	for (const char *sum = chosen->sum; term_next(&sum, &term);) {
		struct event *event = &list->events[list->count];
		char text[128];

		if (is_listed(list, term.event))
			continue;
		snprintf(text, sizeof(text), "%s%s", term.event, chosen->modifiers ?: "");
		if (events_parse(list, text, err))
			return -1;
		event->optional = chosen->role == ROLE_ACCESSES;
	}
	return 0;
}

/* The others serve only a function's own ratios, which need no callers. */
static void take_stacks_on_cycles(struct event_list *list, unsigned int first)
{
	struct sep_event *spec;

	for (struct event *event = list->events + first; event < list->events + list->count;
	     event++)
		if (strcmp(event->name, "cycles") != 0)
			event_for_each_encoding(spec, event)
				spec->flags |= SEP_EVENT_NO_STACK;
}

int analysis_add_events(const struct analysis *analysis, unsigned int levels,
			struct event_list *list, uint32_t *roles, struct error *err)
{
	const struct processor *processor = processor_get();
	unsigned int first = list->count;
	bool has_tree = false;

	*roles = 0;
	for (unsigned int i = 0; i < processor->nr_cores; i++) {
		for (int role = 0; role < NR_ROLES; role++) {
			const struct role_events *chosen =
				role_choose(role, core_has_event, &processor->cores[i]);

			if (!chosen || !(analysis->roles & ROLE_BIT(role)))
				continue;
			if (add_role(list, chosen, err))
				return -1;
			*roles |= ROLE_BIT(role);
		}
	}
	if ((analysis->levels || analysis->metrics) &&
	    tma_events_add(list, levels ?: analysis->levels, analysis->metrics, &has_tree, err))
		return -1;
	if (analysis->stacks && *roles & ROLE_BIT(ROLE_CYCLES))
		take_stacks_on_cycles(list, first);
	*roles |= has_tree ? ROLES_TOP_DOWN : 0;
	return 0;
}
