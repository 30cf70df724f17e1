/* SPDX-License-Identifier: GPL-2.0 */
/* Building the driver for the running kernel. */
#ifndef SEP_LOADER_DKMS_H
#define SEP_LOADER_DKMS_H

#include <stdbool.h>

#include "base/error.h"

#define DKMS_PACKAGE	"sep/" SEP_VERSION
#define DKMS_LOG	"/var/lib/dkms/" DKMS_PACKAGE "/build/make.log"

/* Fails, naming everything that must be installed first, unless dkms_install() can be tried. */
int dkms_check(struct error *err);

/* DKMS_LOG is of a build for the running kernel that failed. */
bool dkms_has_failed(void);

/* Builds the module and installs it where modprobe finds it. */
int dkms_install(struct error *err);

#endif
