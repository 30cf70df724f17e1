/* SPDX-License-Identifier: GPL-2.0 */
/* What a listing ioctl returns, built in the kernel so that no lock is held over a user copy. */
#ifndef SEP_IOCTL_REPLY_H
#define SEP_IOCTL_REPLY_H

#include <linux/errno.h>
#include <linux/string.h>

struct sep_reply {
	void *data;
	size_t size;
	size_t used;
};

static inline int sep_reply_add(struct sep_reply *reply, const void *item, size_t size)
{
	if (size > reply->size - reply->used)
		return -ENOSPC;
	memcpy(reply->data + reply->used, item, size);
	reply->used += size;
	return 0;
}

#endif
