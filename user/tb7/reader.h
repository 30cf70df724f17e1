/* SPDX-License-Identifier: GPL-2.0 */
/* Reads the tables of a .tb7 file, which is untrusted. */
#ifndef SEP_TB7_READER_H
#define SEP_TB7_READER_H

#include "base/error.h"
#include "tb7/table.h"

struct tb7_reader;

/* What follows the last whole chunk. */
enum tb7_tail {
	TB7_TAIL_NONE,
	TB7_TAIL_CUT,
	TB7_TAIL_CHECKSUM,
	TB7_TAIL_OVERSIZE,
};

/* Returns NULL, or what is wrong with @table, which ends the scan. */
typedef const char *(*tb7_visit_fn)(void *context, const struct tb7_table *table);

/* @fd and @path, which is for messages, stay the caller's. The file's offset is not moved. */
struct tb7_reader *tb7_reader_open(int fd, const char *path, struct error *err);
void tb7_reader_free(struct tb7_reader *reader);

/*
 * Visits the tables of every chunk of @kind. The first scan finds where the
 * whole chunks end, and later ones stop there even if the file has grown.
 */
int tb7_scan(struct tb7_reader *reader, enum tb7_chunk_kind kind, tb7_visit_fn visit,
	     void *context, struct error *err);

/* One chunk of such a scan, for which *@offset starts as 0. Returns 1, 0 at the end, or -1. */
int tb7_scan_next(struct tb7_reader *reader, enum tb7_chunk_kind kind, uint64_t *offset,
		  tb7_visit_fn visit, void *context, struct error *err);

/* After a scan: what is at @offset, where the whole chunks end. */
enum tb7_tail tb7_reader_tail(const struct tb7_reader *reader, uint64_t *offset);

#endif
