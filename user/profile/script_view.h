/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A file has both an interpreter's frames and those of the scripts that it runs. A view shows one
 * kind: profile_each_sample() then gives each sample the location and the frame that it has there.
 */
#ifndef SEP_PROFILE_SCRIPT_VIEW_H
#define SEP_PROFILE_SCRIPT_VIEW_H

#include "profile/profile.h"

/*
 * Shows the scripts' functions, or with @native the interpreters' own. It adds rows to
 * profile->frames, so the profile can no longer be merged. A file without scripts gets no view.
 */
void script_view_set(struct profile *profile, bool native);
void script_view_free(struct script_view *view);

/* The rest need a view, and take samples as they were recorded. */
uint32_t script_view_location(const struct profile *profile, const struct tb7_sample *sample);
void script_view_apply(const struct profile *profile, struct tb7_sample *sample);

/* The copy lasts until the next call. */
const struct tb7_sample *script_view_copy(const struct profile *profile,
					  const struct tb7_sample *samples, size_t count);

#endif
