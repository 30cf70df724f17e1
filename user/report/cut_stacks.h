/* SPDX-License-Identifier: GPL-2.0 */
/* The warning about cut stacks. */
#ifndef SEP_REPORT_CUT_STACKS_H
#define SEP_REPORT_CUT_STACKS_H

#include "profile/histogram.h"

/* NULL if too few are cut to be worth a warning. The caller frees it. */
char *cut_stacks_warning(const struct profile *profile, const struct histogram *histogram);

#endif
