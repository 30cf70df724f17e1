/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A result is appended to a file in memory, file->spool.memory, and copied from there to the
 * disk. A full disk then only delays it, and one that is removed or truncated can be written
 * again. Of a large result, memory holds only what has not been written yet.
 */
#ifndef SEP_COLLECT_RESULT_SPOOL_H
#define SEP_COLLECT_RESULT_SPOOL_H

#include "collect/result/file.h"

/* The largest result that memory has a whole copy of, and the most that may wait for room. */
#define SPOOL_MOST_KEPT (64U << 20)

/* Returned, with @err, for a result that cannot be written yet. One that is lost gives -1. */
#define SPOOL_UNSAVED 1

int spool_open(struct result_file *file, struct error *err);
uint64_t spool_size(const struct result_file *file);
/* Too much is waiting for room. */
bool spool_is_full(const struct result_file *file);

/* What is appended from now on is a new version. The old one stays while spool.held is set. */
void spool_restart(struct result_file *file);
/* Rewrites the file from what memory has. */
void spool_replace(struct result_file *file);

/* While it grows: writes what it can, and says when it cannot. It fails only if it is lost. */
int spool_poll(struct result_file *file, struct error *err);
/* Frees the memory of a large result. Not while a child is in spool_copy(). */
void spool_trim(struct result_file *file);
/* Writes all of it. */
int spool_sync(struct result_file *file, struct error *err);
/* Takes over what was appended directly to the file, since spool_sync(). */
void spool_adopt(struct result_file *file);

/* Appends its first @size bytes to @out. */
int spool_copy(const struct result_file *file, uint64_t size, int out, struct error *err);
/* The last resort: copies it to a temporary folder. @err then also says what became of it. */
bool spool_rescue(struct result_file *file, struct error *err);

#endif
