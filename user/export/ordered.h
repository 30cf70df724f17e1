/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SEP_EXPORT_ORDERED_H
#define SEP_EXPORT_ORDERED_H

#include "profile/profile.h"

/*
 * profile_each_sample() in order of time, without the idle samples. It reads them
 * twice, and holds only those of chunks that overlap.
 */
int ordered_each_sample(struct profile *profile, profile_samples_fn *visit, void *context,
			struct error *err);

#endif
