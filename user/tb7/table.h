/* SPDX-License-Identifier: GPL-2.0 */
/* Encodes a table's rows as columns of bytes, and decodes them. */
#ifndef SEP_TB7_TABLE_H
#define SEP_TB7_TABLE_H

#include "base/buffer.h"
#include "base/bytes.h"
#include "tb7/format.h"

#define TB7_MAX_COLUMNS 32

/* A member of a row's structure. */
union tb7_cell {
	uint64_t number;
	const char *text;
} __attribute__((may_alias));

struct tb7_schema {
	unsigned int nr_columns;
	/* What the writer uses. A reader takes any encoding of numbers for any other. */
	enum tb7_encoding encodings[TB7_MAX_COLUMNS];
};

extern const struct tb7_schema tb7_schemas[TB7_NR_TABLES];
/* For each column of metadata that holds a row number, the table of that row; otherwise 0. */
extern const uint8_t tb7_references[TB7_NR_TABLES][TB7_MAX_COLUMNS];

struct tb7_table {
	enum tb7_table_kind kind;
	size_t nr_rows;
	const void *rows;	/* an array of the kind's structure */
};

struct tb7_encoder {
	byte_buffer payload, column;

	ARRAY(size_t) breaks;	/* offsets in @payload where a new zstd block may begin */
	ARRAY(uint64_t) values;
};

void tb7_encode(struct tb7_encoder *encoder, const struct tb7_table *table);
/* As tb7_write_columns() takes them. */
void tb7_encode_samples(struct tb7_encoder *encoder, uint64_t *const columns[TB7_SAMPLE_COLUMNS],
			size_t count);
void tb7_encoder_free(struct tb7_encoder *encoder);

struct tb7_decoder {
	struct bytes payload;		/* what is left of it */
	uint64_t last_kind;		/* 0 at the start of a payload */
	const char *fault;

	ARRAY(union tb7_cell) cells;	/* its owner frees these two */
	ARRAY(uint32_t) unfinished;
};

/*
 * The payload's next table of a known kind: 1, 0 if there is none, or -1 with
 * decoder->fault set. The rows last until the next call, and their texts point
 * into the payload.
 */
int tb7_decode(struct tb7_decoder *decoder, struct tb7_table *table);

/* What @table counts towards the limit on metadata: see TB7_ROW_WEIGHT. */
uint64_t tb7_weight(const struct tb7_table *table);

#endif
