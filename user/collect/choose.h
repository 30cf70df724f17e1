/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SEP_COLLECT_CHOOSE_H
#define SEP_COLLECT_CHOOSE_H

#include "collect/source.h"

/* Opens the engine that was named, or the best one to be had. @target is 0 for the whole system. */
struct source *choose_source(const struct request *request, pid_t target, struct error *err);

#endif
