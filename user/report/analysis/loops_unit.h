/* SPDX-License-Identifier: GPL-2.0 */
/* Adds the loops of one function to a survey, wherever its code is from. */
#ifndef SEP_REPORT_ANALYSIS_LOOPS_UNIT_H
#define SEP_REPORT_ANALYSIS_LOOPS_UNIT_H

#include "report/analysis/loops_survey.h"

/* A location, and its address in the code at hand. */
struct site {
	uint64_t address;
	uint32_t location;
};

TAGGED_ARRAY(sites, struct site);

struct unit {
	struct nest nest;
	uint32_t function;
	uint32_t number;	/* among the survey's */
	/* Its own range, and then those of its cold parts. */
	ARRAY(struct code_range) ranges;
	bool is_unbounded;

	/* For the compiler's remarks; NULL unless it is a function of a file. */
	const struct tb7_module *module;
	const char *symbol;
};

/* Reads its listing. @sites ascend. False if the survey has read all the code that it may. */
bool unit_list(struct unit *unit, struct survey *survey, const struct code *code,
	       const struct sites *sites);

/* Finds the loops, and gives the @sites theirs. False if no sample has one of them. */
bool unit_find_loops(struct unit *unit, struct survey *survey, const struct code *code,
		     const struct sites *sites);

/*
 * Describes those loops, and moves the nest to the survey. @lines is by instruction. The new parts'
 * callees are left for the caller to name.
 */
void unit_add(struct unit *unit, struct survey *survey, const struct code *code,
	      const struct line_stack *lines);
void unit_free(struct unit *unit);

void sites_sort(struct sites *sites);

/* Adds a sentence to the survey's problems, unless it has many. */
void survey_add_problem(struct survey *survey, const char *path, const char *problem);

#endif
