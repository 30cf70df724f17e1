/* SPDX-License-Identifier: GPL-2.0 */
/* For -verbose: what a collection is about to do. */
#ifndef SEP_COLLECT_PLAN_LOG_H
#define SEP_COLLECT_PLAN_LOG_H

#include "source/source.h"

void plan_log(const struct request *request, const struct source *source);

#endif
