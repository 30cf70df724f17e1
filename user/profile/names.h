/* SPDX-License-Identifier: GPL-2.0 */
/* Looks on this machine for the names of a profile's locations. */
#ifndef SEP_PROFILE_NAMES_H
#define SEP_PROFILE_NAMES_H

#include "profile/profile.h"
#include "uapi/sepdrv.h"

struct namer {
	/* The run is long over: the machine may have rebooted, or loaded other kernel modules. */
	bool late;
	/* Optional: a descriptor that was the module's file, or -1. */
	int (*held_file)(void *context, uint32_t module);
	/* Optional: in place of /proc/kallsyms. */
	bool (*kernel_symbol)(void *context, struct sep_symbol *symbol);
	/* The texts of @symbol last for the call. It may be added to the profile. */
	void (*found)(void *context, const struct tb7_symbol *symbol);
	void *context;
};

/* Goes through the modules that have locations and no symbols. */
void names_find(const struct profile *profile, const struct namer *namer);

#endif
