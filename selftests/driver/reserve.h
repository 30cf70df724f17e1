/* SPDX-License-Identifier: GPL-2.0 */
/* What the programs that drive /dev/sepdrv by hand have in common. */
#ifndef SELFTESTS_DRIVER_RESERVE_H
#define SELFTESTS_DRIVER_RESERVE_H

#include <fcntl.h>
#include <stdint.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "uapi/sepdrv.h"

static inline int open_device(void)
{
	return open(SEP_DEVICE_PATH, O_RDWR | O_CLOEXEC);
}

static inline struct sep_event branches_every(uint64_t period)
{
	return (struct sep_event){
		.kind = SEP_EVENT_GENERIC,
		.flags = SEP_EVENT_USER | SEP_EVENT_KERNEL,
		.config = SEP_GENERIC_BRANCHES,
		.period = period,
	};
}

static inline struct sep_reserve direct_request(const struct sep_event *event)
{
	return (struct sep_reserve){
		.engine = SEP_ENGINE_DIRECT,
		.events = (uintptr_t)event,
		.nr_events = 1,
		.ring_size = SEP_MIN_RING_SIZE,
	};
}

static inline struct sep_ring_control *map_ring(int fd, const struct sep_reserve *request,
						unsigned int index)
{
	return mmap(NULL, request->ring_span, PROT_READ | PROT_WRITE, MAP_SHARED, fd,
		    (off_t)index * request->ring_span);
}

static inline void spin(unsigned long iterations)
{
	while (iterations--)
		__asm__ volatile("");
}

#endif
