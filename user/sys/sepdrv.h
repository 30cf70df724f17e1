/* SPDX-License-Identifier: GPL-2.0 */
/* /dev/sepdrv, as every command sees it. */
#ifndef SEP_COLLECT_DEVICE_H
#define SEP_COLLECT_DEVICE_H

#include <stddef.h>

#include "base/error.h"
#include "uapi/sepdrv.h"

/*
 * Opens the device and checks its version. STATUS_DRIVER if it is absent or
 * incompatible, STATUS_DENIED if it is closed to this user.
 */
int device_open(struct sep_info *info, struct error *err);

/* Runs an ioctl that fills a struct sep_buffer, with a buffer big enough. Free buffer->data. */
int device_fill(int fd, unsigned long request, struct sep_buffer *buffer);

/* The items of a listing ioctl as an array to be freed, each made @item_size long. */
void *device_list(int fd, unsigned long request, size_t item_size, size_t *count);

const char *engine_name(enum sep_engine engine);

#endif
