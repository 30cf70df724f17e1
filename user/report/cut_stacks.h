/* SPDX-License-Identifier: GPL-2.0 */
/* The warning about cut stacks. */
#ifndef SEP_REPORT_CUT_STACKS_H
#define SEP_REPORT_CUT_STACKS_H

#include "report/context.h"

void warn_cut_stacks(struct view *view);

#endif
