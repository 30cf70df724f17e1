/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The header of a perf.data file: its events, build IDs and metadata. A stream that cannot seek
 * gets perf's layout for pipes, in which these are records too.
 */
#ifndef SEP_EXPORT_PERF_HEADER_H
#define SEP_EXPORT_PERF_HEADER_H

#include "base/buffer.h"
#include "export/perf_scripts.h"
#include "import/perf_format.h"

struct perf_file {
	const struct export *export;
	const struct perf_scripts *scripts;
	uint64_t sample_type;
	bool piped;
	uint64_t written, data_start, nr_samples;
	byte_buffer record;	/* the body of the next record */
	/* By module. perf keeps one build ID a path, so it would use the wrong file for these. */
	bool *stale;
};

/* The records of an event carry its number plus 1. */
static inline uint64_t perf_file_id(uint64_t event)
{
	return event + 1;
}

void perf_file_begin(struct perf_file *file, const struct export *export,
		     const struct perf_scripts *scripts, uint64_t sample_type);
/* Writes file->record, and empties it. */
void perf_file_write(struct perf_file *file, uint32_t type, uint16_t misc);
void perf_file_end(struct perf_file *file);

/* Shortened to fit a record, and padded with zeroes to a multiple of 8 bytes. */
void perf_file_put_name(byte_buffer *bytes, const char *name);

#endif
