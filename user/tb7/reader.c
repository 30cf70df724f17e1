// SPDX-License-Identifier: GPL-2.0
#include "tb7/reader.h"

#include <endian.h>
#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>
#include <zstd.h>

#include "base/text.h"

struct tb7_reader {
	int fd;
	int errnum;
	const char *path;
	uint64_t end;
	enum tb7_tail tail;
	uint64_t weight;

	ARRAY(uint8_t) chunk;
	ARRAY(uint8_t) payload;
	struct tb7_decoder decoder;
	ZSTD_DCtx *zstd;
};

struct chunk {
	uint32_t kind, body_size;
	const uint8_t *body;
	uint64_t end;
};

static bool read_at(struct tb7_reader *reader, void *data, size_t size, uint64_t offset)
{
	if (offset + size > reader->end)
		return false;
	while (size) {
		ssize_t got = pread(reader->fd, data, size, (off_t)offset);

		if (got < 0 && errno == EINTR)
			continue;
		if (got <= 0) {
			reader->errnum = got ? errno : 0;
			return false;
		}
		data = (char *)data + got;
		size -= (size_t)got;
		offset += (size_t)got;
	}
	return true;
}

static enum tb7_tail read_chunk(struct tb7_reader *reader, uint64_t offset, struct chunk *chunk)
{
	uint64_t checksum;
	uint32_t head[2];
	uint8_t *bytes;
	size_t size;

	if (!read_at(reader, head, sizeof(head), offset))
		return TB7_TAIL_CUT;
	chunk->kind = le32toh(head[0]);
	chunk->body_size = le32toh(head[1]);
	if (chunk->body_size > TB7_MAX_BODY)
		return TB7_TAIL_OVERSIZE;
	size = sizeof(head) + chunk->body_size;
	bytes = array_reserve(&reader->chunk, size + sizeof(checksum));
	if (!read_at(reader, bytes, size + sizeof(checksum), offset))
		return TB7_TAIL_CUT;
	memcpy(&checksum, bytes + size, sizeof(checksum));
	chunk->body = bytes + sizeof(head);
	chunk->end = offset + size + sizeof(checksum);
	return le64toh(checksum) == XXH64(bytes, size, 0) ? TB7_TAIL_NONE : TB7_TAIL_CHECKSUM;
}

static const char *decompress(struct tb7_reader *reader, const struct chunk *chunk)
{
	unsigned long long size = ZSTD_getFrameContentSize(chunk->body, chunk->body_size);
	uint8_t *payload;

	if (size == ZSTD_CONTENTSIZE_ERROR || size == ZSTD_CONTENTSIZE_UNKNOWN)
		return "a chunk is not a zstd frame of stated size";
	if (size > TB7_MAX_PAYLOAD)
		return "a chunk unpacks to more than the limit of 16 MiB";
	payload = array_reserve(&reader->payload, size);
	if (ZSTD_decompressDCtx(reader->zstd, payload, size, chunk->body, chunk->body_size) != size)
		return "a chunk does not unpack";
	reader->decoder.payload = (struct bytes){ payload, size };
	reader->decoder.last_kind = 0;
	reader->decoder.fault = NULL;
	return NULL;
}

static const char *visit_chunk(struct tb7_reader *reader, const struct chunk *chunk,
			       tb7_visit_fn visit, void *context)
{
	const char *fault = decompress(reader, chunk);
	struct tb7_table table;

	while (!fault && tb7_decode(&reader->decoder, &table) > 0) {
		if ((table.kind == TB7_SAMPLES) != (chunk->kind == TB7_CHUNK_SAMPLES))
			return "a table is in the wrong kind of chunk";
		if (chunk->kind == TB7_CHUNK_METADATA)
			reader->weight += tb7_weight(&table);
		if (reader->weight > TB7_FREE_WEIGHT + chunk->end * TB7_WEIGHT_PER_BYTE)
			return "its tables are past the limit for a file of this size";
		fault = visit(context, &table);
	}
	return fault ?: reader->decoder.fault;
}

static int read_failed(const char *path, int errnum, struct error *err)
{
	return error_set(err, status_of_errno(errnum), "cannot read %s: %s", quoted(path),
			 strerror(errnum));
}

int tb7_scan_next(struct tb7_reader *reader, enum tb7_chunk_kind kind, uint64_t *offset,
		  tb7_visit_fn visit, void *context, struct error *err)
{
	struct chunk chunk;
	const char *fault;

	if (!*offset) {
		*offset = TB7_HEAD_SIZE;
		reader->weight = 0;
	}
	for (; *offset < reader->end; *offset = chunk.end) {
		enum tb7_tail tail = read_chunk(reader, *offset, &chunk);

		if (reader->errnum)
			return read_failed(reader->path, reader->errnum, err);
		if (tail != TB7_TAIL_NONE) {
			reader->tail = tail;
			reader->end = *offset;
			break;
		}
		if (chunk.kind != kind)
			continue;
		fault = visit_chunk(reader, &chunk, visit, context);
		if (fault)
			return error_set(err, STATUS_FAILED,
					 "%s is damaged at byte %llu: %s. Collect again, or cut a copy of the file there to read what comes before.",
					 quoted(reader->path), (unsigned long long)*offset, fault);
		*offset = chunk.end;
		return 1;
	}
	return 0;
}

int tb7_scan(struct tb7_reader *reader, enum tb7_chunk_kind kind, tb7_visit_fn visit,
	     void *context, struct error *err)
{
	uint64_t offset = 0;
	int got;

	do {
		got = tb7_scan_next(reader, kind, &offset, visit, context, err);
	} while (got > 0);
	return got;
}

enum tb7_tail tb7_reader_tail(const struct tb7_reader *reader, uint64_t *offset)
{
	*offset = reader->end;
	return reader->tail;
}

static int check_head(struct tb7_reader *reader, struct error *err)
{
	const char *path = reader->path;
	char magic[TB7_MAGIC_SIZE];
	size_t size = reader->end < sizeof(magic) ? reader->end : sizeof(magic);
	uint32_t version;

	if (!size)
		return error_set(err, STATUS_FAILED,
				 "%s is empty: no collection has written to it. Collect again with sep -start, or perf record.",
				 quoted(path));
	if (!read_at(reader, magic, size, 0))
		return read_failed(path, reader->errnum ?: EIO, err);
	if (memcmp(magic, TB7_MAGIC, size) != 0)
		return error_set(err, STATUS_FAILED,
				 "%s is not a result file of this sep, or of perf record. The .tb7 format of Intel's SEP and VTune is a different one, which only the vendor's tools read. Collect again with sep -start.",
				 quoted(path));
	if (!read_at(reader, &version, sizeof(version), sizeof(magic))) {
		reader->tail = TB7_TAIL_CUT;
		return reader->errnum ? read_failed(path, reader->errnum, err) : 0;
	}
	if (le32toh(version) != TB7_VERSION)
		return error_set(err, STATUS_FAILED,
				 "%s is in version %u of the .tb7 format, and this sep (%s) reads version %u. Report it with a newer sep.",
				 quoted(path), le32toh(version), SEP_VERSION, TB7_VERSION);
	return 0;
}

struct tb7_reader *tb7_reader_open(int fd, const char *path, struct error *err)
{
	struct tb7_reader *reader;
	struct stat status;

	if (fstat(fd, &status) || !S_ISREG(status.st_mode)) {
		error_set(err, STATUS_FAILED,
			  "%s is not a regular file. Name a .tb7 file that sep -start wrote.",
			  quoted(path));
		return NULL;
	}
	reader = xcalloc(1, sizeof(*reader));
	reader->fd = fd;
	reader->path = path;
	reader->end = (uint64_t)status.st_size;
	reader->zstd = ZSTD_createDCtx();
	if (!reader->zstd)
		xmalloc_failed(0);
	if (check_head(reader, err)) {
		tb7_reader_free(reader);
		return NULL;
	}
	return reader;
}

void tb7_reader_free(struct tb7_reader *reader)
{
	free(reader->chunk.items);
	free(reader->payload.items);
	free(reader->decoder.cells.items);
	free(reader->decoder.unfinished.items);
	ZSTD_freeDCtx(reader->zstd);
	free(reader);
}
