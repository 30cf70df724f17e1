/* SPDX-License-Identifier: GPL-2.0 */
/* Tells a recorder about this machine. */
#ifndef SEP_COLLECT_LOCAL_HOST_H
#define SEP_COLLECT_LOCAL_HOST_H

#include "record/recorder.h"

extern const struct host_ops local_host;

/* recorder_open(), after adding this machine's metadata, clocks and operations to @setup. */
struct recorder *local_recorder_open(int fd, struct recorder_setup setup, struct error *err);

#endif
