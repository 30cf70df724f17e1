/* SPDX-License-Identifier: GPL-2.0 */
/* SEP_IOC_SNAPSHOT: records of the tasks and mappings that exist already. */
#ifndef SEP_SNAPSHOT_H
#define SEP_SNAPSHOT_H

#include "collection.h"
#include "ioctl_reply.h"

/* A NAME record for each thread that exists, and a MAP record for each wanted mapping. */
int sep_snapshot_take(struct sep_collection *col, struct sep_reply *reply);

#endif
