/* SPDX-License-Identifier: GPL-2.0 */
/* What decides whether this process, on this machine, can load and build modules. */
#ifndef SEP_LOADER_MACHINE_H
#define SEP_LOADER_MACHINE_H

#include <stdbool.h>

enum lockdown {
	LOCKDOWN_NONE,
	LOCKDOWN_INTEGRITY,
	LOCKDOWN_CONFIDENTIALITY,
};

/* As "uname -r" prints it. */
const char *machine_release(void);

/* The directory above this program's: a build tree, or the PREFIX of an installation. */
const char *machine_prefix(void);

/* Has CAP_SYS_MODULE where the kernel looks for it, in the first user namespace. */
bool machine_is_privileged(void);

bool machine_is_container(void);
bool machine_has_secure_boot(void);
bool machine_enforces_signatures(void);
enum lockdown machine_lockdown(void);
bool machine_has_headers(void);

/* The commands that install the running kernel's headers, and DKMS, on this distribution. */
const char *machine_headers_command(void);
const char *machine_dkms_command(void);

#endif
