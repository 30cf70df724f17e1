/* SPDX-License-Identifier: GPL-2.0 */
/* This machine, as a result file describes it. */
#ifndef SEP_SYS_HOST_H
#define SEP_SYS_HOST_H

#include <stdbool.h>
#include <sys/utsname.h>

/* What cannot be learnt is "". */
struct host {
	struct utsname names;
	char cpu[49];
	char boot_id[40];
	const char *vector_isa;	/* the best that both the CPU and the kernel support */
};

void host_describe(struct host *host);
bool host_is_virtual(void);

static inline const char *host_release_in(struct utsname *names)
{
	uname(names);
	return names->release;
}

/* As "uname -r" prints it. It lasts to the end of the block. */
#define host_kernel_release() host_release_in(&(struct utsname){})

#endif
