/* SPDX-License-Identifier: GPL-2.0 */
/* Records of a running process's threads and mappings, made from /proc. */
#ifndef SEP_SOURCE_PERF_SYNTHESIZE_H
#define SEP_SOURCE_PERF_SYNTHESIZE_H

#include "source/source.h"

enum synthesize_maps { MAPS_NONE, MAPS_CODE, MAPS_ALL };

/* NAME records for the threads of @pid, and the MAP records that @maps asks for. */
void synthesize_process(pid_t pid, enum synthesize_maps maps, record_sink_t *sink, void *data);

#endif
