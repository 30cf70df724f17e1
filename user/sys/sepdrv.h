/* SPDX-License-Identifier: GPL-2.0 */
/* Opening /dev/sepdrv, explaining why that fails, and reading the driver's lists. */
#ifndef SEP_SYS_SEPDRV_H
#define SEP_SYS_SEPDRV_H

#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"
#include "uapi/sepdrv.h"

#define DKMS_PACKAGE	"sep/" SEP_VERSION
#define DKMS_LOG	"/var/lib/dkms/" DKMS_PACKAGE "/build/make.log"

/* Whether DKMS_LOG shows a failed build for the running kernel. */
bool dkms_has_failed(void);

/*
 * Opens the device and checks its version. STATUS_DRIVER if it is absent or
 * incompatible, STATUS_DENIED if it is closed to this user.
 */
int sepdrv_open(struct sep_info *info, struct error *err);

/* Runs an ioctl that fills a struct sep_buffer. Returns all its data, to be freed, or NULL. */
void *sepdrv_fill(int fd, unsigned long request, struct sep_buffer *buffer);

/* The items of a listing ioctl as an array to be freed, each made @item_size long. */
void *sepdrv_list(int fd, unsigned long request, size_t item_size, size_t *count);

const char *engine_name(enum sep_engine engine);

#endif
