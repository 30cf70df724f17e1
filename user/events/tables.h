/* SPDX-License-Identifier: GPL-2.0 */
/* The event tables, as generate.py writes them. Texts are offsets, so nothing is relocated. */
#ifndef SEP_EVENTS_TABLES_H
#define SEP_EVENTS_TABLES_H

#include <stddef.h>
#include <stdint.h>

#define TABLE_PRECISE		(1U << 0)	/* can be sampled with PEBS */
#define TABLE_PRECISE_ONLY	(1U << 1)
#define TABLE_ADDRESS		(1U << 2)	/* a precise sample has the data's address */
#define TABLE_DEPRECATED	(1U << 3)
#define TABLE_FIXED		(1U << 4)	/* has a fixed counter, and no general one */

struct table_event {
	uint64_t config, config1;
	uint32_t name, brief, details;
	uint32_t period;
	uint16_t counters;
	uint16_t flags;
};

/* The events of one type of core. A hybrid CPU has several tables in a row, of one @model. */
struct event_table {
	const char *model;
	const char *core;	/* "" unless the CPU is hybrid */
	const char *cpuids;	/* an extended regular expression */
	uint32_t first, count;	/* in @order, sorted by name in lower case */
};

struct event_data {
	const struct event_table *tables;
	size_t nr_tables;	/* 0 if sep was built without them */
	const struct table_event *events;
	const uint16_t *order;
	const char *texts;
};

extern const struct event_data event_data;

static inline const char *event_text(uint32_t offset)
{
	return event_data.texts + offset;
}

static inline const struct table_event *table_event(const struct event_table *table, size_t index)
{
	return &event_data.events[event_data.order[table->first + index]];
}

#endif
