/* SPDX-License-Identifier: GPL-2.0 */
/* The snapshot of tasks and mappings, made from /proc where there is no driver. */
#ifndef SEP_COLLECT_PROCSNAP_H
#define SEP_COLLECT_PROCSNAP_H

#include "collect/source.h"

enum procsnap_maps { MAPS_NONE, MAPS_CODE, MAPS_ALL };

/* NAME records for the threads of @pid, and the MAP records that @maps asks for. */
void procsnap_process(pid_t pid, enum procsnap_maps maps, record_sink_t *sink, void *data);

/* Appends the threads of @pid. */
void procsnap_threads(pid_t pid, struct pids *threads);
/* Appends @pid and its descendants. */
void procsnap_tree(pid_t pid, struct pids *processes);

/* The CPU time of a process and of the children that it has waited for; 0 if it is gone. */
uint64_t procsnap_cpu_time(pid_t pid);
/* False if the thread sleeps, is stopped or is gone. It is then not in the midst of a fork. */
bool procsnap_is_busy(pid_t pid, pid_t tid);

#endif
