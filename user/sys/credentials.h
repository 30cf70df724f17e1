/* SPDX-License-Identifier: GPL-2.0 */
/* Acting with the rights of another user, such as the one who ran sudo. */
#ifndef SEP_SYS_CREDENTIALS_H
#define SEP_SYS_CREDENTIALS_H

#include <stdbool.h>
#include <sys/types.h>

#include "base/error.h"

struct credentials {
	bool differs;	/* from our own; if not, the rest is unset */
	uid_t uid;
	gid_t gid;
	gid_t *groups, *own_groups;	/* the latter are restored by credentials_return() */
	int nr_groups, nr_own_groups;
};

/* It is in effect, and in the initial user namespace, where the kernel looks for it. */
bool has_capability(int number);

/* Whoever ran sudo, else ourselves. */
void credentials_of_invoker(struct credentials *creds);
int credentials_of_user(struct credentials *creds, const char *name, struct error *err);
void credentials_free(struct credentials *creds);

/* Drops our own rights permanently. */
int credentials_become(const struct credentials *creds);

/* Between these two, files are reached with that user's rights alone. @err can be NULL. */
int credentials_borrow(const struct credentials *creds, struct error *err);
void credentials_return(const struct credentials *creds);

#endif
