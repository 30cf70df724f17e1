/* SPDX-License-Identifier: GPL-2.0 */
/* Building the driver for the running kernel. */
#ifndef SEP_LOADER_DKMS_H
#define SEP_LOADER_DKMS_H

#include "base/error.h"

/* Fails, naming everything that must be installed first, unless dkms_install() can be tried. */
int dkms_check(struct error *err);

/* Builds the module and installs it where modprobe finds it. */
int dkms_install(struct error *err);

#endif
