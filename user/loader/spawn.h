/* SPDX-License-Identifier: GPL-2.0 */
/* The administrator's programs that the loader runs: dkms and udevadm. */
#ifndef SEP_LOADER_SPAWN_H
#define SEP_LOADER_SPAWN_H

#include <stdbool.h>

bool program_exists(const char *name);

/* Runs it with its output on our stderr. True if it succeeded. */
bool program_run(const char *const argv[]);

#endif
