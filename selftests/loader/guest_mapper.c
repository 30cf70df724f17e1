// SPDX-License-Identifier: GPL-2.0
/* Leaves a ring mapped with no descriptor open, says so, and waits to be killed. */
#include <err.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "uapi/sepdrv.h"

int main(void)
{
	struct sep_event clock = {
		.kind = SEP_EVENT_CLOCK,
		.flags = SEP_EVENT_USER,
		.period = SEP_MAX_PERIOD,
	};
	struct sep_reserve reserve = {
		.engine = SEP_ENGINE_TIMER,
		.events = (uintptr_t)&clock,
		.nr_events = 1,
		.ring_size = SEP_MIN_RING_SIZE,
	};
	int fd = open(SEP_DEVICE_PATH, O_RDWR);

	if (ioctl(fd, SEP_IOC_RESERVE, &reserve) ||
	    mmap(NULL, reserve.ring_span, PROT_READ, MAP_SHARED, fd, 0) == MAP_FAILED ||
	    ioctl(fd, SEP_IOC_RELEASE) || close(fd))
		err(1, "cannot map a ring");
	puts("mapped");
	fflush(stdout);
	return pause();
}
