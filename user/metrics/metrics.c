// SPDX-License-Identifier: GPL-2.0
#include "metrics/metrics.h"

#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "base/util.h"
#include "events/names.h"

const struct analysis analyses[] = {
	{ { "hotspots" }, ANALYSIS_HOTSPOTS, ROLES_CPI, 0, STACKS_DWARF, false,
	  "Time, CPI and call stacks by function; by the clock where there is no PMU" },
	{ { "advanced-hotspots" }, ANALYSIS_HOTSPOTS, ROLES_CPI, ROLES_CPI, STACKS_DWARF, true,
	  "The same, on hardware events only" },
	{ { "memory-access" }, ANALYSIS_MEMORY, ROLES_CPI | ROLES_MEMORY | ROLE_BIT(ROLE_ACCESSES),
	  ROLES_MEMORY, STACKS_NONE, false,
	  "Loads, stores and misses by function; latency by cache line and mapping" },
	{ { "uarch-exploration" }, ANALYSIS_UARCH, ROLES_CPI | ROLES_TOP_DOWN, ROLES_TOP_DOWN,
	  STACKS_NONE, false, "The first top-down level, for the run and by function" },
	{ { "threading", "concurrency", "locksandwaits" }, ANALYSIS_THREADING, ROLE_BIT(ROLE_TIME),
	  0, STACKS_DWARF, false, "Time off the CPU, by reason, stack and waker; busy CPUs" },
	{}
};

const struct keywords analysis_names = KEYWORDS_OF("analysis", analyses);

#define ONE(role, formula)	{ .formulas = { [ROLE_##role] = (formula) } }
#define PRECISE(event)		{ { [ROLE_ACCESSES] = (event) }, ":PRECISE=YES:sa=10007" }

/* In issue slots. The four add up to all slots, so only a remainder needs the core's width. */
#define TOP_DOWN(retiring, frontend, bad_speculation, backend) { .formulas = {		\
	[ROLE_RETIRING] = (retiring), [ROLE_FRONTEND] = (frontend),			\
	[ROLE_BAD_SPECULATION] = (bad_speculation), [ROLE_BACKEND] = (backend) } }

/* For each role, the first metric whose events are in the CPU's event table is used. */
static const struct metric metrics[] = {
	ONE(TIME, "cpu-clock"),
	ONE(CYCLES, "cycles"),
	ONE(INSTRUCTIONS, "instructions"),

	ONE(LOADS, "MEM_INST_RETIRED.ALL_LOADS"),
	ONE(LOADS, "MEM_UOPS_RETIRED.ALL_LOADS"),
	ONE(LOADS, "MEM_INST_RETIRED.LOADS"),
	ONE(LOADS, "ls_dispatch.ld_dispatch"),
	ONE(STORES, "MEM_INST_RETIRED.ALL_STORES"),
	ONE(STORES, "MEM_UOPS_RETIRED.ALL_STORES"),
	ONE(STORES, "MEM_INST_RETIRED.STORES"),
	ONE(STORES, "ls_dispatch.store_dispatch"),
	ONE(L1_MISSES, "MEM_LOAD_RETIRED.L1_MISS"),
	ONE(L1_MISSES, "MEM_LOAD_UOPS_RETIRED.L1_MISS"),
	ONE(L1_MISSES, "MEM_UOPS_RETIRED.L1_MISS_LOADS"),
	ONE(L1_MISSES, "L1D.REPLACEMENT"),
	ONE(L1_MISSES, "L1D.REPL"),
	ONE(L1_MISSES, "l2_request_g1.rd_blk_l"),
	ONE(LLC_MISSES, "MEM_LOAD_RETIRED.L3_MISS"),
	ONE(LLC_MISSES, "MEM_LOAD_UOPS_RETIRED.L3_MISS"),
	ONE(LLC_MISSES, "MEM_LOAD_UOPS_RETIRED.LLC_MISS"),
	ONE(LLC_MISSES, "MEM_LOAD_RETIRED.LLC_MISS"),
	ONE(LLC_MISSES, "MEM_LOAD_UOPS_RETIRED.DRAM_HIT"),
	ONE(LLC_MISSES, "ls_dmnd_fills_from_sys.dram_io_near + ls_dmnd_fills_from_sys.dram_io_far"),
	ONE(LLC_MISSES,
	    "ls_dmnd_fills_from_sys.mem_io_local + ls_dmnd_fills_from_sys.mem_io_remote"),
	ONE(LLC_MISSES,
	    "ls_refills_from_sys.ls_mabresp_lcl_dram + ls_refills_from_sys.ls_mabresp_rmt_dram"),
	ONE(LLC_MISSES, "LONGEST_LAT_CACHE.MISS"),
	PRECISE("MEM_TRANS_RETIRED.LOAD_LATENCY_GT_4"),
	PRECISE("MEM_UOPS_RETIRED.LOAD_LATENCY_GT_4"),
	PRECISE("MEM_INST_RETIRED.LATENCY_ABOVE_THRESHOLD_4"),

	/* Ice Lake and later. The PERF_METRICS register cannot be sampled; these can. */
	TOP_DOWN("UOPS_RETIRED.SLOTS", "IDQ_UOPS_NOT_DELIVERED.CORE",
		 "TOPDOWN.SLOTS_P - UOPS_RETIRED.SLOTS - IDQ_UOPS_NOT_DELIVERED.CORE - TOPDOWN.BACKEND_BOUND_SLOTS",
		 "TOPDOWN.BACKEND_BOUND_SLOTS"),
	TOP_DOWN("UOPS_RETIRED.SLOTS", "IDQ_BUBBLES.CORE",
		 "TOPDOWN.SLOTS_P - UOPS_RETIRED.SLOTS - IDQ_BUBBLES.CORE - TOPDOWN.BACKEND_BOUND_SLOTS",
		 "TOPDOWN.BACKEND_BOUND_SLOTS"),
	/* Sandy Bridge to Cascade Lake */
	TOP_DOWN("UOPS_RETIRED.RETIRE_SLOTS", "IDQ_UOPS_NOT_DELIVERED.CORE",
		 "UOPS_ISSUED.ANY - UOPS_RETIRED.RETIRE_SLOTS + 4*INT_MISC.RECOVERY_CYCLES",
		 "4*cycles - IDQ_UOPS_NOT_DELIVERED.CORE - UOPS_ISSUED.ANY - 4*INT_MISC.RECOVERY_CYCLES"
	),
	/* The small cores from Tremont on */
	TOP_DOWN("TOPDOWN_RETIRING.ALL_P", "TOPDOWN_FE_BOUND.ALL_P",
		 "TOPDOWN_BAD_SPECULATION.ALL_P", "TOPDOWN_BE_BOUND.ALL_P"),
	TOP_DOWN("TOPDOWN_RETIRING.ALL", "TOPDOWN_FE_BOUND.ALL", "TOPDOWN_BAD_SPECULATION.ALL",
		 "TOPDOWN_BE_BOUND.ALL"),
	/* Goldmont */
	TOP_DOWN("UOPS_RETIRED.ANY", "UOPS_NOT_DELIVERED.ANY",
		 "UOPS_ISSUED.ANY - UOPS_RETIRED.ANY + ISSUE_SLOTS_NOT_CONSUMED.RECOVERY",
		 "3*cycles - UOPS_NOT_DELIVERED.ANY - UOPS_ISSUED.ANY - ISSUE_SLOTS_NOT_CONSUMED.RECOVERY"
	),
	/* Zen 4 and later */
	TOP_DOWN("ex_ret_ops", "de_no_dispatch_per_slot.no_ops_from_frontend",
		 "de_src_op_disp.all - ex_ret_ops", "de_no_dispatch_per_slot.backend_stalls"),
};

const struct analysis *analysis_find(const char *name)
{
	for (const struct analysis *analysis = analyses; analysis->names[0]; analysis++)
		for (size_t i = 0; i < ARRAY_SIZE(analysis->names) && analysis->names[i]; i++)
			if (!strcasecmp(analysis->names[i], name))
				return analysis;
	return NULL;
}

bool formula_next(const char **formula, struct term *term)
{
	const char *at = *formula;
	size_t length;

	if (!at || !*at)
		return false;
	term->factor = strncmp(at, " - ", 3) ? 1 : -1;
	at += strspn(at, " +-");
	if (at[1] == '*') {
		term->factor *= at[0] - '0';
		at += 2;
	}
	length = strcspn(at, " ");
	snprintf(term->event, sizeof(term->event), "%.*s", (int)length, at);
	*formula = at + length;
	return true;
}

void metrics_choose(const struct metric *chosen[NR_ROLES], metric_test_fn *usable,
		    const void *context)
{
	for (int role = 0; role < NR_ROLES; role++) {
		chosen[role] = NULL;
		for (size_t i = 0; i < ARRAY_SIZE(metrics) && !chosen[role]; i++)
			if (metrics[i].formulas[role] && usable(&metrics[i], context))
				chosen[role] = &metrics[i];
	}
}

static bool core_has_events(const struct metric *metric, const void *context)
{
	const struct core *core = context;
	struct term term;

	/* Generic events' short names work on every CPU; their dotted names only on Intel's. */
	for (int role = 0; role < NR_ROLES; role++)
		for (const char *formula = metric->formulas[role]; formula_next(&formula, &term);)
			if (strcmp(term.event, EVENTS_CLOCK) != 0 &&
			    !table_find(core->table, term.event) &&
			    !(generic_find(term.event) &&
			      (processor_get()->intel || !strchr(term.event, '.'))))
				return false;
	return true;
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

static int add_formula(struct event_list *list, const struct metric *metric, enum role role,
		       const struct analysis *analysis, struct error *err)
{
	struct term term;

	for (const char *formula = metric->formulas[role]; formula_next(&formula, &term);) {
		struct event *event = &list->events[list->count];
		struct sep_event *spec;
		char text[128];

		if (is_listed(list, term.event))
			continue;
		snprintf(text, sizeof(text), "%s%s", term.event, metric->modifiers ?: "");
		if (events_parse(list, text, err))
			return -1;
		event->optional = role == ROLE_ACCESSES;
		/* These terms are subtracted from each other, so give them one sampling rate. */
		if (ROLE_BIT(role) & ROLES_TOP_DOWN)
			event->spec.period = 0;
		/* Instructions serve only a function's own CPI, which needs no callers. */
		if (analysis->stacks && role == ROLE_INSTRUCTIONS)
			event_for_each_encoding(spec, event)
				spec->flags |= SEP_EVENT_NO_STACK;
	}
	return 0;
}

int analysis_add_events(const struct analysis *analysis, struct event_list *list, uint32_t *roles,
			struct error *err)
{
	const struct processor *processor = processor_get();

	*roles = 0;
	for (unsigned int i = 0; i < processor->nr_cores; i++) {
		const struct metric *chosen[NR_ROLES];

		metrics_choose(chosen, core_has_events, &processor->cores[i]);
		for (int role = 0; role < NR_ROLES; role++) {
			if (!chosen[role] || !(analysis->roles & ROLE_BIT(role)))
				continue;
			if (add_formula(list, chosen[role], role, analysis, err))
				return -1;
			*roles |= ROLE_BIT(role);
		}
	}
	return 0;
}
