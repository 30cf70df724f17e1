/* SPDX-License-Identifier: GPL-2.0 */
/* The driver's engines as a source. */
#ifndef SEP_COLLECT_DRIVER_H
#define SEP_COLLECT_DRIVER_H

#include "collect/source.h"

/*
 * Reserves @engine on the open device, which the source then owns. If the
 * driver gave a reason for refusing, it is in @refusal and @err is not set.
 */
struct source *driver_open(int fd, const struct sep_info *info, enum sep_engine engine,
			   const struct request *request, const struct event_list *events,
			   const struct pids *targets, struct sep_refusal *refusal,
			   struct error *err);

#endif
