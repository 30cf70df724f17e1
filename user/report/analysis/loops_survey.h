/* SPDX-License-Identifier: GPL-2.0 */
/* The loops of a profile's sampled functions, with their time. */
#ifndef SEP_REPORT_ANALYSIS_LOOPS_SURVEY_H
#define SEP_REPORT_ANALYSIS_LOOPS_SURVEY_H

#include "base/idmap.h"
#include "loops/parts.h"
#include "loops/remarks.h"
#include "report/source_files.h"

/* What the branch records show of a loop. A run lasts from an entry to the exit. */
struct trips {
	uint64_t iterations, exits;
	uint64_t nr_whole_runs, shortest, longest;	/* of the runs that one record has whole */
	uint64_t longest_seen;				/* of any run, or any piece of one */

	/* While a record is read: */
	uint64_t record, run;
	bool is_entered;
};

/* A loop of the machine code. */
struct survey_part {
	uint32_t loop;		/* of the source */
	uint32_t parent;	/* a part, or NO_INDEX */
	uint64_t address;	/* of its header: as objdump shows it, or where it ran */
	enum part_role role;
	struct shape shape;
	const char *callee;	/* the name of shape.callee, or "" */
	bool tests_first;	/* its header only tests, and so runs once more than the rest */
	uint64_t self, total;
	uint64_t last_sample;	/* that @total has */
	struct trips trips;
};

/* A loop of the source, in one function of the machine code. */
struct survey_loop {
	uint32_t function;
	const char *file;	/* "" if it is unknown */
	uint32_t line;
	const char *inlined;	/* the function that the source has it in, if that is another */
	const char *call_file;	/* where @function then calls that, or one that leads to it */
	uint32_t call_line;
	uint32_t body;		/* a part */
	uint32_t depth;		/* from 1 */
	uint32_t id;		/* from 1, by self time; 0 if it has no time at all */
	uint64_t self, total;
	uint64_t innermost;	/* @self, and the time of callees that is in no loop of theirs */
	uint64_t last_sample;
	struct remark remark;	/* its text is NULL if there is none */

	ARRAY(uint32_t) parts;	/* the body first */
};

/* A function that has loops. */
struct survey_unit {
	struct nest nest;	/* without its listing */
	uint32_t first_part;
};

/* A location of the profile. */
struct survey_spot {
	uint64_t self;
	uint64_t address;	/* in its unit */
	uint32_t unit;		/* or NO_INDEX */
	uint32_t part;		/* the innermost, or NO_INDEX */
	bool is_sampled, is_caller;
	bool is_examined;	/* its code was found */
};

/* Amounts are of the main event, as the histogram's are. */
struct survey {
	struct view *view;
	struct survey_spot *spots;	/* by location */
	struct remarks *remarks;
	uint64_t budget;		/* the bytes of code that may still be read */
	bool is_over_budget;
	struct idmap source_paths;
	size_t nr_source_lines;

	ARRAY(struct source_text) sources;	/* by the number of its path */
	ARRAY(struct survey_unit) units;
	ARRAY(struct survey_part) parts;
	ARRAY(struct survey_loop) loops;
	ARRAY(uint32_t) ranking;	/* the loops that have an id, by that */
	ARRAY(const char *) problems;	/* sentences about code that could not be read */

	uint64_t whole, in_loops, in_vector_loops, unexamined;
	uint64_t in_kernel;		/* of the last */
	double mean_vector_bits;	/* by time in vector loops; 0 if there is none */
	unsigned int widest_vector_bits;
	enum isa cpu_isa;		/* ISA_BASE if it is unknown */
	bool has_trips;
	bool lacks_kernel;		/* its code could not be read */
};

/* Call survey_free() in either case. */
int survey_find(struct survey *survey, struct view *view, struct error *err);
void survey_free(struct survey *survey);

static inline const struct survey_part *survey_body(const struct survey *survey,
						    const struct survey_loop *loop)
{
	return &survey->parts.items[loop->body];
}

#endif
