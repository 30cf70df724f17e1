/* SPDX-License-Identifier: GPL-2.0 */
/* The driver as a file on disk and as a module in the kernel. */
#ifndef SEP_LOADER_MODULE_H
#define SEP_LOADER_MODULE_H

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>

#define MODULE_NAME	"sepdrv"
#define KERNEL_LOCKDOWN	"/sys/kernel/security/lockdown"

struct module_version {
	char number[64];
	char checksum[64];	/* of its sources, which tells two builds of one version apart */
};

/* From worst to best. */
enum module_fit {
	MODULE_ABSENT,
	MODULE_DAMAGED,
	MODULE_FOREIGN,		/* built for another kernel */
	MODULE_UNSIGNED,	/* and this kernel demands a signature */
	MODULE_OLD,		/* older than these tools */
	MODULE_FITS,
};

struct module_file {
	enum module_fit fit;
	struct module_version version;
	char path[PATH_MAX];
	char release[128];	/* of the kernel that it was built for */
	char signer[128];	/* "" if it is unsigned */
};

enum lockdown {
	LOCKDOWN_NONE,
	LOCKDOWN_INTEGRITY,
	LOCKDOWN_CONFIDENTIALITY,
};

enum lockdown kernel_lockdown(void);
bool kernel_enforces_signatures(void);

/* The best file for the running kernel. Among equals, the one that came with this program. */
void module_find(struct module_file *file);

/* The file that modprobe would load. */
void module_find_indexed(struct module_file *file);

bool module_is_loaded(struct module_version *version);

/* 0 or -errno. After a failure @log has the kernel's last message about it, or "". */
int module_insert(const struct module_file *file, char *log, size_t size);

/* 0 or -errno; -EAGAIN while it is in use. */
int module_remove(void);

#endif
