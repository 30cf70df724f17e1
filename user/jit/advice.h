/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SEP_JIT_ADVICE_H
#define SEP_JIT_ADVICE_H

#include "profile/profile.h"

/* Why the scripts or methods of the row @process lack names, and what to do; or NULL. */
const char *jit_advice(const struct profile *profile, uint32_t process);

#endif
