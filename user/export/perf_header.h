/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What surrounds the records of a perf.data file: its events, build IDs and facts. A
 * stream that cannot seek gets perf's layout for pipes, where these are records too.
 */
#ifndef SEP_EXPORT_PERFFILE_H
#define SEP_EXPORT_PERFFILE_H

#include <linux/perf_event.h>

#include "export/bytes.h"
#include "export/export.h"

struct perffile {
	const struct export *export;
	uint64_t sample_type;
	bool piped;
	uint64_t written, data_start;
	byte_list record;	/* the body of the next one */
	/* By module. perf keeps one build ID for a path, and would name these from another file. */
	bool *stale;
};

/* The records of an event carry its number plus 1. */
static inline uint64_t perffile_id(uint64_t event)
{
	return event + 1;
}

void perffile_begin(struct perffile *file, const struct export *export, uint64_t sample_type);
/* Writes file->record, and empties it. */
void perffile_write(struct perffile *file, uint32_t type, uint16_t misc);
/* Tells the reader that no later record is older than those so far. */
void perffile_end_round(struct perffile *file);
void perffile_end(struct perffile *file);

/* Shortened to fit a record, and padded with zeroes to a multiple of 8 bytes. */
void perffile_put_name(byte_list *bytes, const char *name);

#endif
