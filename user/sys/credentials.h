/* SPDX-License-Identifier: GPL-2.0 */
/* Acting for the person behind sudo. */
#ifndef SEP_COLLECT_IDENTITY_H
#define SEP_COLLECT_IDENTITY_H

#include <stdbool.h>
#include <sys/types.h>

#include "base/error.h"

struct identity {
	bool differs;	/* from our own; if not, the rest is unset */
	uid_t uid;
	gid_t gid;
	gid_t *groups;
	int nr_groups;
};

/* Whoever ran sudo, else ourselves. */
void identity_of_invoker(struct identity *identity);
int identity_of_user(struct identity *identity, const char *name, struct error *err);
void identity_free(struct identity *identity);

/* For good. */
int identity_become(const struct identity *identity);

/* Between these two, files are reached with that user's rights alone. */
int identity_borrow(const struct identity *identity, struct error *err);
void identity_return(const struct identity *identity);

#endif
