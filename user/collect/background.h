/* SPDX-License-Identifier: GPL-2.0 */
/* -nb: the collection goes on in a child, and the command returns once it has begun. */
#ifndef SEP_COLLECT_BACKGROUND_H
#define SEP_COLLECT_BACKGROUND_H

#include "base/error.h"

/* Returns only in the child. The parent exits 0 on background_detach(), else as the child does. */
int background_fork(struct error *err);
void background_detach(void);

#endif
