/* SPDX-License-Identifier: GPL-2.0 */
/* Appends chunks to a .tb7 file. After a failure nothing more is written. */
#ifndef SEP_TB7_WRITER_H
#define SEP_TB7_WRITER_H

#include <stddef.h>

#include "base/error.h"
#include "tb7/reader.h"

struct tb7_writer;

/* Takes the place of a file. Rows come as they are added, and their texts may be NULL. */
struct tb7_sink {
	void (*row)(void *context, enum tb7_table_kind kind, const void *row);
	/* As tb7_write_columns() is given them. */
	void (*samples)(void *context, uint64_t *const columns[TB7_SAMPLE_COLUMNS], size_t count);
	void *context;
};

struct tb7_writer *tb7_writer_new_sink(const struct tb7_sink *sink);
bool tb7_writer_is_sink(const struct tb7_writer *writer);
/* Writes the magic and the version. @fd stays the caller's. */
struct tb7_writer *tb7_writer_new(int fd);
/* Writes to @fd what is to follow the last whole chunk of @reader's file. */
struct tb7_writer *tb7_writer_resume(int fd, struct tb7_reader *reader, struct error *err);
/* For a file that is read once and dropped: it spends less time on compression. */
void tb7_writer_hurry(struct tb7_writer *writer);
void tb7_writer_free(struct tb7_writer *writer);

/*
 * Queues a copy of @row, the structure of @kind, and returns its number, which
 * counts from 1. A NULL text is empty; one that is too long is shortened.
 */
uint32_t tb7_add(struct tb7_writer *writer, enum tb7_table_kind kind, const void *row);

/* Writes the queued rows, and then at most TB7_MAX_ROWS samples. */
void tb7_write(struct tb7_writer *writer, const struct tb7_sample *samples, size_t count);
/* The same, from an array for each column, or NULL for zeroes. It overwrites the arrays. */
void tb7_write_columns(struct tb7_writer *writer, uint64_t *const columns[TB7_SAMPLE_COLUMNS],
		       size_t count);

/* That of the first write that failed, or 0. */
int tb7_writer_errno(const struct tb7_writer *writer);
/* Fails if any write has. */
int tb7_writer_check(const struct tb7_writer *writer, struct error *err);

#endif
