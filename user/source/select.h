/* SPDX-License-Identifier: GPL-2.0 */
/* Chooses an engine for a request, and opens it. */
#ifndef SEP_SOURCE_SELECT_H
#define SEP_SOURCE_SELECT_H

#include "base/keywords.h"
#include "source/source.h"

extern const struct keywords engine_names;

/* Opens the engine that was named, or the best one to be had. No @targets: the whole system. */
struct source *source_select(const struct request *request, const struct pids *targets,
			     struct error *err);

#endif
