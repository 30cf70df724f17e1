/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Replacing a collection's file. The new version is written to file->draft, a hidden file
 * beside it, and renamed when it is whole, so that a kill at any moment leaves a good file.
 * Under "sep -serve" the client does that, and here the draft is the file itself, emptied.
 */
#ifndef SEP_COLLECT_DRAFT_H
#define SEP_COLLECT_DRAFT_H

#include "collect/outfile.h"

/*
 * These return 0 or an errno. A folder that has been removed is made again, but unless
 * this is @urgent, EAGAIN first gives whoever removed it a moment to do so.
 */
int draft_open(struct outfile *file, bool urgent);
/* The draft becomes file->fd. After a failure there is no draft. */
int draft_publish(struct outfile *file);
void draft_drop(struct outfile *file);

/* Frees the room of the first version, once that has been replaced and nobody needs it. */
void draft_free_first(const struct outfile *file);

#endif
