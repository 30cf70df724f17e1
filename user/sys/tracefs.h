/* SPDX-License-Identifier: GPL-2.0 */
/* The kernel's tracepoints, as tracefs describes them. Their names are "SUBSYSTEM:EVENT". */
#ifndef SEP_SYS_TRACEFS_H
#define SEP_SYS_TRACEFS_H

#include "base/array.h"
#include "base/error.h"

TAGGED_ARRAY(tracepoints, char *);

/* The descriptor of its folder "events", or -1. Root needs no mount. */
int tracefs_open(struct error *err);

/* Adds the names that match the two wildcard patterns in any letter case, in order. */
void tracefs_list(int events, const char *subsystem, const char *event, struct tracepoints *found);
void tracepoints_free(struct tracepoints *list);

/* As read_text(), for a @file of the tracepoint @name. */
int tracefs_read(int events, const char *name, const char *file, char *text, size_t size);

#endif
