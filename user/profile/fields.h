/* SPDX-License-Identifier: GPL-2.0 */
/* The properties of a sample that -group-by and -filter name, and grouping samples by them. */
#ifndef SEP_PROFILE_FIELDS_H
#define SEP_PROFILE_FIELDS_H

#include "base/idmap.h"
#include "base/keywords.h"
#include "profile/profile.h"

enum field {
	FIELD_FUNCTION,
	FIELD_MODULE,
	FIELD_FILE,
	FIELD_LINE,
	FIELD_ADDRESS,
	FIELD_PROCESS,
	FIELD_THREAD,
	FIELD_CGROUP,
	FIELD_RANK,
	FIELD_JOB,
	FIELD_CPU,
	FIELD_CORE,
	NR_FIELDS
};

#define FIELD_BIT(field) (1U << (field))

extern const struct keywords field_names;

/* By sep's name, VTune's or perf's. It refuses an unknown one with STATUS_USAGE. */
int field_find(const char *name, struct error *err);

/* Whether it is a property of the code that was sampled, and not of the task or the CPU. */
static inline bool field_is_of_code(enum field field)
{
	return field <= FIELD_ADDRESS;
}

/* One sample of a group, which stands for all of them. */
struct group {
	uint32_t location, thread, cpu;
};

/* One that is all zeroes has no fields. */
struct grouping {
	uint32_t fields;		/* a bit for each, with those that they imply */

	ARRAY(struct group) groups;

	uint32_t *by_location, *by_thread, *by_cpu;
	struct idmap numbers;
};

/* @fields with those that are needed to tell their values apart: a function's module, say. */
uint32_t fields_implied(uint32_t fields);

void grouping_init(struct grouping *grouping, const struct profile *profile, uint32_t fields);
/* The index of the sample's group. A new one is added at the end. */
uint32_t grouping_add(struct grouping *grouping, const struct tb7_sample *sample);
void grouping_free(struct grouping *grouping);

#endif
