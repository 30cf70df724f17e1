/* SPDX-License-Identifier: GPL-2.0 */
/* The running processes that -target-pid and -target-process mean, and waiting for their end. */
#ifndef SEP_COLLECT_ATTACH_H
#define SEP_COLLECT_ATTACH_H

#include "base/array.h"
#include "source/request.h"

/* These fill @request's @attached and @awaited. @lists ends in NULL. */
int attach_to_pids(struct request *request, const char *const *lists, struct error *err);
int attach_to_name(struct request *request, const char *name, struct error *err);

/* A line for each of the first few of @pids, then the command that attaches to all. To be freed. */
char *attach_advice(const struct request *request, const struct pids *pids);

/* The pidfds of those that have not been seen to end. */
TAGGED_ARRAY(attach_watch, int);

int attach_watch_open(struct attach_watch *watch, const struct pids *pids, struct error *err);
/* Readable when attach_watch_ended() may have become true; -1 if there is nothing to watch. */
int attach_watch_fd(const struct attach_watch *watch);
bool attach_watch_ended(struct attach_watch *watch);
void attach_watch_close(struct attach_watch *watch);

#endif
