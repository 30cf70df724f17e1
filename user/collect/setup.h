/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SEP_COLLECT_SETUP_H
#define SEP_COLLECT_SETUP_H

#include "collect/source.h"

/* Begins a file in @fd with the description of a collection. */
struct recorder *setup_recorder(int fd, struct source *source, const struct request *request,
				uint64_t start_time, struct error *err);

#endif
