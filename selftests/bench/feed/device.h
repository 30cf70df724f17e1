/* SPDX-License-Identifier: GPL-2.0 */
/* Stands in for the driver and the clock: the linker sends the collector's calls here. */
#ifndef SEP_SELFTESTS_FEED_DEVICE_H
#define SEP_SELFTESTS_FEED_DEVICE_H

#include <stdbool.h>
#include <stdint.h>

#include "uapi/sepdrv.h"

#define KERNEL_TEXT UINT64_C(0xffffffff81000000)

/* What monotonic_ns() gives. */
extern uint64_t device_time;
/* What the collector has asked for. */
extern uint32_t device_ring_size;

/* A descriptor for sepdrv_source_open(). */
int device_create(unsigned int nr_cpus);

/* Ends the program if the ring is full. */
void device_put(unsigned int cpu, const struct sep_record *record);

/* Whether the driver would have woken the collector since the last call. */
bool device_woke(void);

#endif
