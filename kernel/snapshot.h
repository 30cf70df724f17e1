/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SEP_SNAPSHOT_H
#define SEP_SNAPSHOT_H

#include "answer.h"
#include "collection.h"

/* A NAME record for each thread that exists, and a MAP record for each wanted mapping. */
int sep_snapshot_take(struct sep_collection *col, struct sep_answer *answer);

#endif
