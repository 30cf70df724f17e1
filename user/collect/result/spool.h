/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A result is appended to a file in memory, file->spool.memory, and copied from there to its
 * place. A full disk then only delays it, and one that is removed or truncated can be written
 * again. Of a large result, memory holds only what has not been written yet.
 */
#ifndef SEP_COLLECT_SPOOL_H
#define SEP_COLLECT_SPOOL_H

#include "collect/outfile.h"

/* The largest result that memory has a whole copy of, and the most that may wait for room. */
#define SPOOL_MOST_KEPT (64U << 20)

/* Besides 0, and -1 for a result that is lost. @err says why. */
#define SPOOL_UNSAVED 1

int spool_open(struct outfile *file, struct error *err);
uint64_t spool_size(const struct outfile *file);
/* Too much is waiting for room. */
bool spool_is_full(const struct outfile *file);

/* What is appended from now on is a new version. The old one stays until spool_show(). */
void spool_restart(struct outfile *file);
void spool_show(struct outfile *file);
/* What memory has is a new version, and whole. */
void spool_replace(struct outfile *file);

/* While it grows: writes what it can, and says when it cannot. It fails only if it is lost. */
int spool_tend(struct outfile *file, struct error *err);
/* Frees the memory of a large result. Not while a child is in spool_copy(). */
void spool_trim(struct outfile *file);
/* Writes all of it. */
int spool_sync(struct outfile *file, struct error *err);
/* After that: someone has appended to the file itself. */
void spool_adopt(struct outfile *file);

/* Appends its first @size bytes to @out. */
int spool_copy(const struct outfile *file, uint64_t size, int out, struct error *err);
/* The last resort: copies it to a temporary folder. @err then also says what became of it. */
bool spool_rescue(struct outfile *file, struct error *err);

#endif
