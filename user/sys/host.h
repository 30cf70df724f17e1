/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SEP_PROFILE_HOST_H
#define SEP_PROFILE_HOST_H

#include <sys/utsname.h>

/* This machine, as a result file describes it. What cannot be learnt is "". */
struct host {
	struct utsname names;
	char cpu[49];
	char boot_id[40];
};

void host_describe(struct host *host);

#endif
