/* SPDX-License-Identifier: GPL-2.0 */
/* Loading and unloading without a program's start-up. Each returns 0 or an errno. */
#ifndef TORTURE_MODULE_H
#define TORTURE_MODULE_H

#include <stdio.h>
#include <sys/syscall.h>
#include <sys/utsname.h>

#include "torture.h"

static inline int open_module(void)
{
	struct utsname names;
	char path[128];

	uname(&names);
	snprintf(path, sizeof(path), "/lib/modules/%s/extra/sepdrv.ko", names.release);
	return open(path, O_RDONLY);
}

static inline int load_module(int fd)
{
	return ERRNO_OF(syscall(SYS_finit_module, fd, "", 0));
}

static inline int unload_module(void)
{
	return ERRNO_OF(syscall(SYS_delete_module, "sepdrv", O_NONBLOCK));
}

#endif
