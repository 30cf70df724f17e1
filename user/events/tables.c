// SPDX-License-Identifier: GPL-2.0
#include "events/tables.h"

#include <regex.h>
#include <stdlib.h>
#include <strings.h>

#include "base/util.h"

static int compare_name(const void *name, const void *index)
{
	return strcasecmp(name, event_text(event_data.events[*(const uint16_t *)index].name));
}

const struct table_event *table_find(const struct event_table *table, const char *name)
{
	const uint16_t *index = table ? bsearch(name, event_data.order + table->first, table->count,
						sizeof(*index), compare_name) : NULL;

	return index ? &event_data.events[*index] : NULL;
}

const struct event_table *table_for_cpuid(const char *cpuid)
{
	for (size_t i = 0; i < event_data.nr_tables; i++) {
		const struct event_table *table = &event_data.tables[i];
		regex_t pattern;
		bool matches;

		if (strncmp(table->cpuids + 1, cpuid, strcspn(cpuid, "-")) != 0 ||
		    regcomp(&pattern, table->cpuids, REG_EXTENDED | REG_NOSUB))
			continue;
		matches = !regexec(&pattern, cpuid, 0, NULL, 0);
		regfree(&pattern);
		if (matches)
			return table;
	}
	return NULL;
}

const struct event_table *table_next_core(const struct event_table *table)
{
	const struct event_table *next = table + 1;

	if (next == event_data.tables + event_data.nr_tables)
		return NULL;
	return strcmp(next->model, table->model) ? NULL : next;
}
