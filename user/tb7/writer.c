// SPDX-License-Identifier: GPL-2.0
#include "tb7/writer.h"

#include <endian.h>
#include <errno.h>
#include <obstack.h>
#include <unistd.h>
#include <xxhash.h>
#include <zstd.h>

#include "tb7/table.h"

#define obstack_chunk_alloc	xmalloc
#define obstack_chunk_free	free

/* A row takes at most 4 times its weight in a payload, so this keeps within TB7_MAX_PAYLOAD. */
#define MAX_QUEUED_WEIGHT	(TB7_MAX_ROWS * TB7_ROW_WEIGHT)
/* A shorter block would not repay its Huffman table. */
#define MIN_BLOCK		128
/* Shorter matches in numbers are coincidences, and cost more time and space than they save. */
#define MIN_MATCH_SAMPLING	7
#define LEVEL_SAMPLING		1
#define LEVEL_SYMBOLS		9
#define LEVEL_HURRIED		(-100)

struct tb7_writer {
	int fd;
	struct tb7_sink sink;
	bool is_hurried;
	int errnum;
	uint64_t size;
	uint64_t weight, queued_weight;
	uint32_t nr_rows[TB7_NR_TABLES];

	ARRAY(union tb7_cell) queues[TB7_NR_TABLES];
	struct obstack texts;
	struct tb7_encoder encoder;

	ARRAY(uint8_t) chunk;
	ZSTD_CCtx *zstd;
};

static void write_all(struct tb7_writer *writer, const void *data, size_t size)
{
	while (size && !writer->errnum) {
		ssize_t done = write(writer->fd, data, size);

		if (done > 0) {
			data = (const char *)data + done;
			size -= (size_t)done;
			writer->size += (size_t)done;
		} else if (!done || errno != EINTR) {
			writer->errnum = done ? errno : ENOSPC;
		}
	}
}

static uint8_t *reserve_body(struct tb7_writer *writer, size_t size)
{
	return array_reserve(&writer->chunk, TB7_CHUNK_HEAD_SIZE + size + TB7_CHECKSUM_SIZE) +
	       TB7_CHUNK_HEAD_SIZE;
}

static void write_chunk(struct tb7_writer *writer, enum tb7_chunk_kind kind, size_t body_size)
{
	uint32_t head[] = { htole32(kind), htole32((uint32_t)body_size) };
	size_t size = sizeof(head) + body_size;
	uint8_t *chunk = writer->chunk.items;
	uint64_t checksum;

	memcpy(chunk, head, sizeof(head));
	checksum = htole64(XXH64(chunk, size, 0));
	memcpy(chunk + size, &checksum, sizeof(checksum));
	write_all(writer, chunk, size + sizeof(checksum));
}

/* Each plane of a column gets a zstd block, and so an entropy code, of its own. */
static void write_payload(struct tb7_writer *writer, enum tb7_chunk_kind kind, int level)
{
	struct tb7_encoder *encoder = &writer->encoder;
	size_t size = encoder->payload.count, left = 0;
	ZSTD_inBuffer in = { .src = encoder->payload.items };
	ZSTD_outBuffer out = { .size = ZSTD_compressBound(size) + 8 * encoder->breaks.count };

	out.dst = reserve_body(writer, out.size);
	ZSTD_CCtx_setParameter(writer->zstd, ZSTD_c_compressionLevel,
			       writer->is_hurried ? LEVEL_HURRIED : level);
	ZSTD_CCtx_setParameter(writer->zstd, ZSTD_c_minMatch,
			       level == LEVEL_SAMPLING ? MIN_MATCH_SAMPLING : 0);
	ZSTD_CCtx_setPledgedSrcSize(writer->zstd, size);
	for (size_t i = 0; i < encoder->breaks.count && !left; i++) {
		in.size = encoder->breaks.items[i];
		if (in.size - in.pos >= MIN_BLOCK && size - in.size >= MIN_BLOCK / 4)
			left = ZSTD_compressStream2(writer->zstd, &out, &in, ZSTD_e_flush);
	}
	in.size = size;
	if (!left && !ZSTD_compressStream2(writer->zstd, &out, &in, ZSTD_e_end))
		write_chunk(writer, kind, out.pos);
	else if (!writer->errnum)
		writer->errnum = ENOMEM;
	encoder->payload.count = 0;
	encoder->breaks.count = 0;
}

/* Very regular metadata, as of a deep recursion, can compress past the reader's limit. Pad it. */
static void pad_for_weight(struct tb7_writer *writer)
{
	uint64_t allowed = TB7_FREE_WEIGHT + writer->size * TB7_WEIGHT_PER_BYTE;
	size_t size;

	if (writer->weight <= allowed || writer->errnum)
		return;
	size = (writer->weight - allowed) / TB7_WEIGHT_PER_BYTE;
	memset(reserve_body(writer, size), 0, size);
	write_chunk(writer, TB7_CHUNK_PADDING, size);
}

static void write_metadata(struct tb7_writer *writer)
{
	bool names = writer->queues[TB7_SYMBOLS].count || writer->queues[TB7_TEXTS].count;
	int level = names ? LEVEL_SYMBOLS : LEVEL_SAMPLING;

	if (!writer->queued_weight)
		return;
	for (enum tb7_table_kind kind = TB7_RUN; kind < TB7_NR_TABLES; kind++) {
		struct tb7_table table = {
			.kind = kind,
			.nr_rows = writer->queues[kind].count / tb7_schemas[kind].nr_columns,
			.rows = writer->queues[kind].items,
		};

		if (table.nr_rows)
			tb7_encode(&writer->encoder, &table);
		writer->queues[kind].count = 0;
	}
	obstack_free(&writer->texts, NULL);
	obstack_init(&writer->texts);
	writer->weight += writer->queued_weight;
	writer->queued_weight = 0;
	pad_for_weight(writer);
	write_payload(writer, TB7_CHUNK_METADATA, level);
}

uint32_t tb7_add(struct tb7_writer *writer, enum tb7_table_kind kind, const void *row)
{
	const struct tb7_schema *schema = &tb7_schemas[kind];
	union tb7_cell *cells = array_reserve(&writer->queues[kind], schema->nr_columns);

	if (writer->sink.row) {
		writer->sink.row(writer->sink.context, kind, row);
		return ++writer->nr_rows[kind];
	}
	for (unsigned int i = 0; i < schema->nr_columns; i++) {
		cells[i] = ((const union tb7_cell *)row)[i];
		if (schema->encodings[i] == TB7_TEXT) {
			const char *text = cells[i].text ?: "";
			int length = (int)strnlen(text, TB7_MAX_TEXT);

			cells[i].text = obstack_copy0(&writer->texts, text, length);
			writer->queued_weight += (uint64_t)length;
		}
	}
	writer->queues[kind].count += schema->nr_columns;
	writer->queued_weight += TB7_ROW_WEIGHT;
	if (writer->nr_rows[kind] == INT32_MAX && !writer->errnum)
		writer->errnum = EFBIG;
	if (writer->queued_weight >= (uint64_t)MAX_QUEUED_WEIGHT)
		write_metadata(writer);
	return ++writer->nr_rows[kind];
}

void tb7_write(struct tb7_writer *writer, const struct tb7_sample *samples, size_t count)
{
	write_metadata(writer);
	if (!count)
		return;
	tb7_encode(&writer->encoder, &(struct tb7_table){ TB7_SAMPLES, count, samples });
	write_payload(writer, TB7_CHUNK_SAMPLES, LEVEL_SAMPLING);
}

void tb7_write_columns(struct tb7_writer *writer, uint64_t *const columns[TB7_SAMPLE_COLUMNS],
		       size_t count)
{
	write_metadata(writer);
	if (!count)
		return;
	if (writer->sink.samples) {
		writer->sink.samples(writer->sink.context, columns, count);
		return;
	}
	tb7_encode_samples(&writer->encoder, columns, count);
	write_payload(writer, TB7_CHUNK_SAMPLES, LEVEL_SAMPLING);
}

int tb7_writer_errno(const struct tb7_writer *writer)
{
	return writer->errnum;
}

int tb7_writer_check(const struct tb7_writer *writer, struct error *err)
{
	int errnum = writer->errnum;
	bool full = errnum == ENOSPC || errnum == EDQUOT || errnum == EFBIG;

	if (!errnum)
		return 0;
	return error_set(err, STATUS_FAILED,
			 "cannot write the result file: %s. What was written before can still be reported. %s",
			 strerror(errnum),
			 full ? "Make room, or name another place with -out." :
				"Name another place with -out.");
}

static struct tb7_writer *create(int fd)
{
	struct tb7_writer *writer = xcalloc(1, sizeof(*writer));

	writer->fd = fd;
	obstack_init(&writer->texts);
	writer->zstd = ZSTD_createCCtx();
	if (!writer->zstd)
		xmalloc_failed(0);
	return writer;
}

void tb7_writer_hurry(struct tb7_writer *writer)
{
	writer->is_hurried = true;
}

bool tb7_writer_is_sink(const struct tb7_writer *writer)
{
	return writer->sink.row;
}

struct tb7_writer *tb7_writer_new_sink(const struct tb7_sink *sink)
{
	struct tb7_writer *writer = create(-1);

	writer->sink = *sink;
	return writer;
}

struct tb7_writer *tb7_writer_new(int fd)
{
	struct tb7_writer *writer = create(fd);
	uint8_t head[TB7_HEAD_SIZE] = TB7_MAGIC;

	head[TB7_MAGIC_SIZE] = TB7_VERSION;
	write_all(writer, head, sizeof(head));
	return writer;
}

static const char *count_table(void *context, const struct tb7_table *table)
{
	struct tb7_writer *writer = context;

	writer->nr_rows[table->kind] += (uint32_t)table->nr_rows;
	writer->weight += tb7_weight(table);
	return NULL;
}

struct tb7_writer *tb7_writer_resume(int fd, struct tb7_reader *reader, struct error *err)
{
	struct tb7_writer *writer = create(fd);

	if (tb7_scan(reader, TB7_CHUNK_METADATA, count_table, writer, err)) {
		tb7_writer_free(writer);
		return NULL;
	}
	tb7_reader_tail(reader, &writer->size);
	return writer;
}

void tb7_writer_free(struct tb7_writer *writer)
{
	for (size_t kind = 0; kind < TB7_NR_TABLES; kind++)
		free(writer->queues[kind].items);
	obstack_free(&writer->texts, NULL);
	tb7_encoder_free(&writer->encoder);
	free(writer->chunk.items);
	ZSTD_freeCCtx(writer->zstd);
	free(writer);
}
