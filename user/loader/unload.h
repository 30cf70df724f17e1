/* SPDX-License-Identifier: GPL-2.0 */
/* Taking the driver out of the kernel, or naming whoever keeps it there. */
#ifndef SEP_LOADER_UNLOAD_H
#define SEP_LOADER_UNLOAD_H

#include <stdbool.h>

#include "base/error.h"

/* A line for each collection, each begun with "\n  ", to be freed. NULL if there are none. */
char *unload_list_collections(int device);

/* With @force, running collections are released first. STATUS_BUSY if it stays in use. */
int unload_driver(bool force, struct error *err);

#endif
