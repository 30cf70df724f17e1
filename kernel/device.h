/* SPDX-License-Identifier: GPL-2.0 */
/* The character device /dev/sepdrv: its ioctls, mmap and poll. */
#ifndef SEP_DEVICE_H
#define SEP_DEVICE_H

int sep_device_init(void);
void sep_device_exit(void);

#endif
