/* SPDX-License-Identifier: GPL-2.0 */
/* The commands that sep and sepreg share. Each prints what it did. */
#ifndef SEP_CLI_DRIVER_H
#define SEP_CLI_DRIVER_H

#include <stdbool.h>

#include "base/error.h"

/* @group and @mode are as typed, or NULL. */
int command_install(const char *group, const char *mode, struct error *err);
int command_uninstall(bool force, struct error *err);

#endif
