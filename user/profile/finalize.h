/* SPDX-License-Identifier: GPL-2.0 */
/* Adds names to a result file after its collection. */
#ifndef SEP_PROFILE_FINALIZE_H
#define SEP_PROFILE_FINALIZE_H

#include "base/error.h"
#include "profile/profile.h"

/*
 * @profile was loaded from @fd, which is open to write and locked. A failure
 * leaves the file as it was. Returns the number of modules that gained, or -1.
 */
long finalize_file(struct profile *profile, int fd, const char *path,
		   const char *const *search_dirs, struct error *err);

#endif
