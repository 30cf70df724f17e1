/* SPDX-License-Identifier: GPL-2.0 */
/* Loading the driver at boot: a file in modules-load.d, and a udev rule for its access. */
#ifndef SEP_LOADER_BOOT_H
#define SEP_LOADER_BOOT_H

#include <stdbool.h>

#include "base/error.h"
#include "loader/access.h"

bool boot_is_enabled(void);

/* Leaves @access as it is, and returns false, if there is no rule of ours. */
bool boot_read_access(struct access *access);

/* -g and -p as typed, or NULL, applied to what the device has now, or else the rule has. */
int boot_choose_access(struct access *access, const char *group, const char *mode,
		       struct error *err);

int boot_enable(const struct access *access, struct error *err);
int boot_disable(struct error *err);

#endif
