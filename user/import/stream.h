/* SPDX-License-Identifier: GPL-2.0 */
/* Reads one file's records a batch at a time, and unpacks those of perf record -z. */
#ifndef SEP_IMPORT_STREAM_H
#define SEP_IMPORT_STREAM_H

#include <zstd.h>

#include "base/buffer.h"
#include "import/perf_format.h"

#define PERFDATA_MAX_RATIO 4096

enum perfdata_ending { PERFDATA_WHOLE, PERFDATA_CUT, PERFDATA_DAMAGED, PERFDATA_TOO_PACKED };

/* It begins as zeroes, but for @rest. */
struct perfdata_stream {
	struct bytes rest;
	enum perfdata_ending ending;

	/* Compressed records are pieces of one zstd frame, cut without regard to its records. */
	ZSTD_DCtx *zstd;
	ZSTD_inBuffer piece;
	bool has_more;		/* the last output was cut off for want of room */
	byte_buffer partial;	/* the start of a record */
	uint64_t packed, unpacked;
};

struct perfdata_batch {
	struct bytes records;	/* whole ones, for take_record() */
	void *memory;		/* to be freed; NULL if they lie in the file */
};

/* False at the end, which @stream->ending then describes. */
bool perfdata_stream_read(struct perfdata_stream *stream, struct perfdata_batch *batch);
void perfdata_stream_free(struct perfdata_stream *stream);

#endif
