// SPDX-License-Identifier: GPL-2.0
/* PLACEHOLDER: the linker takes merge.c first, once that exists. */
#include "profile/merge.h"

int merge_profiles(struct profile *const *profiles, size_t count, int out, struct error *err)
{
	(void)profiles;
	(void)count;
	(void)out;
	return error_set(err, STATUS_FAILED, "cannot merge files yet.");
}
