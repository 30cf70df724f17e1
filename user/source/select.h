/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SEP_COLLECT_CHOOSE_H
#define SEP_COLLECT_CHOOSE_H

#include "collect/source.h"

/* Opens the engine that was named, or the best one to be had. No @targets: the whole system. */
struct source *choose_source(const struct request *request, const struct pids *targets,
			     struct error *err);

#endif
