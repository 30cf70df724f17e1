// SPDX-License-Identifier: GPL-2.0
/* For LD_PRELOAD: holds a program up before it starts a perf event, as a busy CPU can. */
#include <linux/perf_event.h>
#include <stdarg.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define DELAY_US 100000

int ioctl(int fd, unsigned long request, ...)
{
	va_list arguments;
	void *argument;

	va_start(arguments, request);
	argument = va_arg(arguments, void *);
	va_end(arguments);
	if (request == PERF_EVENT_IOC_ENABLE)
		usleep(DELAY_US);
	return (int)syscall(SYS_ioctl, fd, request, argument);
}
