/* SPDX-License-Identifier: GPL-2.0 */
/* A first pass over a recording, for all that must be known before its first sample is taken. */
#ifndef SEP_IMPORT_SURVEY_H
#define SEP_IMPORT_SURVEY_H

#include "import/binaries.h"
#include "import/fields.h"
#include "import/kernel.h"
#include "import/order.h"
#include "import/stream.h"

/* Byte strings by a pair of numbers. */
struct perfdata_store {
	struct idmap keys;

	ARRAY(struct perfdata_section) places;	/* in @bytes, by number in @keys */
	byte_buffer bytes;
};

struct perfdata_cpu {
	bool is_sampled;
	struct tb7_totals totals;
};

struct perfdata_survey {
	struct perfdata_header header;
	struct perfdata_parts parts;
	struct perfdata_binaries binaries;
	struct perfdata_kernel kernel;
	struct perfdata_store chains;	/* deferred ones, by thread and cookie */
	struct perfdata_store cgroups;	/* their paths, by id and 0 */
	bool is_too_large;		/* for those two */

	enum perfdata_ending ending;	/* the worst of any file */
	uint64_t start_time, end_time;
	uint64_t nr_samples, nr_unreadable;
	uint32_t target_pid;
	bool has_trace, has_counts, has_offcpu;

	ARRAY(struct perfdata_cpu) cpus;	/* by number */
};

/* Comes after the header has been read into @survey, which is otherwise zeroes. */
void perfdata_survey_run(struct perfdata_survey *survey, const struct perfdata_input *input);
void perfdata_survey_free(struct perfdata_survey *survey);

/* Empty if there is none. */
struct bytes perfdata_store_find(const struct perfdata_store *store, uint64_t first,
				 uint64_t second);

#endif
