/* SPDX-License-Identifier: GPL-2.0 */
/* Files without a name, for data that may be too large for memory. */
#ifndef SEP_SYS_SCRATCH_H
#define SEP_SYS_SCRATCH_H

#include <stdint.h>

#include "base/error.h"

/* For about @size bytes. It is in memory if they are few, or if no disk has room for them. */
int scratch_open(uint64_t size, struct error *err);
/* Says that one could not be written. Returns -1. */
int scratch_failed(int errnum, struct error *err);

#endif
