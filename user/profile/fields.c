// SPDX-License-Identifier: GPL-2.0
#include "profile/fields.h"

#include "profile/stack.h"

const struct keywords field_names = KEYWORDS("field", "function", "module", "source-file",
					     "source-line", "address", "process", "thread",
					     "cgroup", "rank", "job", "cpu", "core-type");

static const struct {
	const char *name;
	enum field field;
} other_names[] = {
	{ "source-function", FIELD_FUNCTION }, { "sym", FIELD_FUNCTION },
	{ "symbol", FIELD_FUNCTION }, { "dso", FIELD_MODULE }, { "srcfile", FIELD_FILE },
	{ "source-file-path", FIELD_FILE }, { "srcline", FIELD_LINE }, { "comm", FIELD_PROCESS },
	{ "pid", FIELD_PROCESS }, { "process-id", FIELD_PROCESS }, { "tid", FIELD_THREAD },
	{ "thread-id", FIELD_THREAD }, { "cpuid", FIELD_CPU }, {}
};

int field_find(const char *name, struct error *err)
{
	int other = keywords_index(&(struct keywords)KEYWORDS_OF("field", other_names), name);

	return other < 0 ? keywords_find(&field_names, name, err) : (int)other_names[other].field;
}

uint32_t fields_implied(uint32_t fields)
{
	static const enum field implies[][2] = {
		{ FIELD_ADDRESS, FIELD_FUNCTION }, { FIELD_FUNCTION, FIELD_MODULE },
		{ FIELD_LINE, FIELD_FILE }, { FIELD_THREAD, FIELD_PROCESS },
	};

	for (size_t i = 0; i < ARRAY_SIZE(implies); i++)
		if (fields & FIELD_BIT(implies[i][0]))
			fields |= FIELD_BIT(implies[i][1]);
	return fields;
}

/* A number for the field's value in @row, which is a location, a thread or a CPU. */
static uint64_t value_of(const struct profile *profile, enum field field, uint32_t row,
			 struct idmap *texts)
{
	switch (field) {
	case FIELD_FUNCTION:
		return stack_leaf(profile, row);
	case FIELD_MODULE:
		return profile->functions.items[stack_leaf(profile, row)].object;
	case FIELD_FILE:
		return idmap_get_text(texts, stack_leaf_line(profile, row)->file);
	case FIELD_LINE:
		return stack_leaf_line(profile, row)->number;
	case FIELD_ADDRESS:
		return profile->locations.items[row].offset;
	case FIELD_PROCESS:
		return profile->threads.items[row].process;
	case FIELD_THREAD:
		return profile->threads.items[row].first;
	case FIELD_CGROUP:
		return idmap_get_text(texts, profile->threads.items[row].cgroup ?: "");
	case FIELD_RANK:
		return profile_process_of(profile, row)->rank;
	case FIELD_JOB:
		return idmap_get_text(texts, profile_process_of(profile, row)->job);
	case FIELD_CORE:
		return idmap_get_text(texts, profile_core(profile, row));
	default:
		return row;
	}
}

/* Gives the same number to those of @count rows that are alike in the fields @first to @last. */
static uint32_t *number_rows(const struct grouping *grouping, const struct profile *profile,
			     size_t count, enum field first, enum field last)
{
	uint32_t *numbers = xcalloc(count, sizeof(*numbers));

	for (enum field field = first; field <= last; field++) {
		struct idmap pairs = {}, texts = {};

		for (uint32_t row = 0; row < count && grouping->fields & FIELD_BIT(field); row++)
			numbers[row] = idmap_get(&pairs, numbers[row],
						 value_of(profile, field, row, &texts));
		idmap_free(&pairs);
		idmap_free(&texts);
	}
	return numbers;
}

void grouping_init(struct grouping *grouping, const struct profile *profile, uint32_t fields)
{
	*grouping = (struct grouping){ .fields = fields_implied(fields) };
	grouping->by_location = number_rows(grouping, profile, profile->locations.count,
					    FIELD_FUNCTION, FIELD_ADDRESS);
	grouping->by_thread = number_rows(grouping, profile, profile->threads.count, FIELD_PROCESS,
					  FIELD_JOB);
	grouping->by_cpu = number_rows(grouping, profile, TB7_MAX_CPU + 1, FIELD_CPU, FIELD_CORE);
}

uint32_t grouping_add(struct grouping *grouping, const struct tb7_sample *sample)
{
	uint32_t index = idmap_get(&grouping->numbers,
				   pair_of(grouping->by_location[sample->location],
					   grouping->by_thread[sample->thread]),
				   grouping->by_cpu[sample->cpu]);

	if (index == grouping->groups.count)
		*array_push(&grouping->groups) = (struct group){
			(uint32_t)sample->location, (uint32_t)sample->thread, (uint32_t)sample->cpu
		};
	return index;
}

void grouping_free(struct grouping *grouping)
{
	free(grouping->groups.items);
	free(grouping->by_location);
	free(grouping->by_thread);
	free(grouping->by_cpu);
	idmap_free(&grouping->numbers);
}
