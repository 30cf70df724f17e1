/* SPDX-License-Identifier: GPL-2.0 */
/* The snapshot of tasks and mappings, made from /proc where there is no driver. */
#ifndef SEP_COLLECT_PROCSNAP_H
#define SEP_COLLECT_PROCSNAP_H

#include "collect/source.h"

enum procsnap_maps { MAPS_NONE, MAPS_CODE, MAPS_ALL };

/* NAME records for the threads of @pid, and the MAP records that @maps asks for. */
void procsnap_process(pid_t pid, enum procsnap_maps maps, record_sink_t *sink, void *data);

#endif
