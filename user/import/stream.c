// SPDX-License-Identifier: GPL-2.0
#include "import/stream.h"

#include <sys/param.h>

#define BATCH_SIZE	(256U << 10)
#define LOOK_AHEAD	16	/* records, which are mostly of one size */
#define FREE_UNPACKED	(16U << 20)

/* @rest does not begin with a whole record. */
static enum perfdata_ending ending_at(struct bytes rest)
{
	struct perf_event_header header;

	if (!rest.left)
		return PERFDATA_WHOLE;
	return bytes_copy(&rest, &header, sizeof(header)) && header.size < sizeof(header) ?
	       PERFDATA_DAMAGED : PERFDATA_CUT;
}

static bool stop(struct perfdata_stream *stream, enum perfdata_ending ending)
{
	stream->ending = ending;
	return false;
}

static bool unpack(struct perfdata_stream *stream, struct perfdata_batch *batch)
{
	size_t kept = stream->partial.count;
	ZSTD_outBuffer out = { xmalloc(kept + BATCH_SIZE), kept + BATCH_SIZE, kept };
	struct perfdata_record record;
	struct bytes rest;

	if (kept)
		memcpy(out.dst, stream->partial.items, kept);
	if (ZSTD_isError(ZSTD_decompressStream(stream->zstd, &out, &stream->piece))) {
		free(out.dst);
		return stop(stream, PERFDATA_DAMAGED);
	}
	stream->has_more = out.pos == out.size;
	stream->unpacked += out.pos - kept;
	batch->memory = xrealloc(out.dst, out.pos);
	rest = (struct bytes){ batch->memory, out.pos };
	while (take_record(&rest, &record))
		;
	batch->records = bytes_between(batch->memory, rest.at);
	stream->partial.count = 0;
	buffer_put(&stream->partial, rest.at, rest.left);
	if (ending_at(rest) == PERFDATA_DAMAGED)
		stream->ending = PERFDATA_DAMAGED;
	else if (stream->unpacked > FREE_UNPACKED + PERFDATA_MAX_RATIO * stream->packed)
		stream->ending = PERFDATA_TOO_PACKED;
	return true;
}

static bool is_plain(uint32_t type)
{
	return type != RECORD_COMPRESSED && type != RECORD_COMPRESSED2 &&
	       type != RECORD_TRACING_DATA && type != RECORD_AUXTRACE;
}

static struct bytes take_plain(struct bytes *rest)
{
	const uint8_t *start = rest->at;
	struct perfdata_record record;
	struct bytes next = *rest;

	while (rest->at - start < BATCH_SIZE && take_record(&next, &record) &&
	       is_plain(record.type)) {
		/* Each header leads to the next, so its miss in the cache would stall the walk. */
		__builtin_prefetch(next.at + MIN(next.left, LOOK_AHEAD * (rest->left - next.left)));
		*rest = next;
	}
	return bytes_between(start, rest->at);
}

static void begin_piece(struct perfdata_stream *stream, struct bytes piece)
{
	stream->zstd = stream->zstd ?: ZSTD_createDCtx();
	if (!stream->zstd)
		xmalloc_failed(0);
	stream->piece.src = piece.at;
	stream->piece.size = piece.left;
	stream->piece.pos = 0;
	stream->packed += piece.left;
}

/* A compressed record, or one that is followed by data which its size does not count. */
static bool take_special(struct perfdata_stream *stream)
{
	struct perfdata_record record;
	uint64_t size;

	if (!take_record(&stream->rest, &record))
		return stop(stream,
			    ending_at(stream->rest) ?: stream->partial.count ? PERFDATA_CUT :
									       PERFDATA_WHOLE);
	if (record.type == RECORD_COMPRESSED) {
		begin_piece(stream, record.body);
		return true;
	}
	size = record.type == RECORD_TRACING_DATA ? roundup((uint64_t)take_u32(&record.body), 8) :
						    take_u64(&record.body);
	if (record.type == RECORD_COMPRESSED2) {
		begin_piece(stream, bytes_take(&record.body, size));
		return record.body.at || stop(stream, PERFDATA_DAMAGED);
	}
	if (size > stream->rest.left)
		return stop(stream, PERFDATA_CUT);
	bytes_take(&stream->rest, size);
	return true;
}

bool perfdata_stream_read(struct perfdata_stream *stream, struct perfdata_batch *batch)
{
	*batch = (struct perfdata_batch){};
	while (!stream->ending) {
		if (stream->has_more || stream->piece.pos < stream->piece.size)
			return unpack(stream, batch);
		batch->records = take_plain(&stream->rest);
		if (batch->records.left)
			return true;
		if (!take_special(stream))
			break;
	}
	return false;
}

void perfdata_stream_free(struct perfdata_stream *stream)
{
	ZSTD_freeDCtx(stream->zstd);
	free(stream->partial.items);
}
