/* SPDX-License-Identifier: GPL-2.0 */
/* Groups a profile's locations into objects and functions. */
#ifndef SEP_PROFILE_FUNCTIONS_H
#define SEP_PROFILE_FUNCTIONS_H

#include "profile/profile.h"

/*
 * Gives each location its function, and with @inlined each line too. The symbols must be sorted.
 * It can be repeated, and objects then keep their numbers.
 */
void functions_group(struct profile *profile, bool inlined);

#endif
