/* SPDX-License-Identifier: GPL-2.0 */
/* Names the code in the kernel's module area during the run, while it is still loaded. */
#ifndef SEP_PROFILE_LOADED_H
#define SEP_PROFILE_LOADED_H

#include "profile/loads.h"

/* The module row of what was at @address at @time, whose name it queues. 0 if that is unknown. */
uint32_t loaded_module(struct loads *loads, uint64_t address, uint64_t time);

/* Reads the names of modules that have just come, in case they go before they are needed. */
void loaded_prefetch(struct loads *loads);

#endif
