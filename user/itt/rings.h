/* SPDX-License-Identifier: GPL-2.0 */
/* The library's end of the rings. */
#ifndef SEP_ITT_RINGS_H
#define SEP_ITT_RINGS_H

#include "itt/shared.h"

/* Once, after link_attach() has succeeded. */
void rings_open(void);
/* The clock of the samples. */
uint64_t rings_now(void);
uint32_t rings_tid(void);
/* It loses nothing: if every ring is full, it waits for the collector. */
void rings_put(enum itt_op op, uint32_t domain, uint32_t name, uint64_t id);

#endif
