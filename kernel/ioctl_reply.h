/* SPDX-License-Identifier: GPL-2.0 */
/* The answer to a listing ioctl, gathered here so that no lock is held over a user copy. */
#ifndef SEP_ANSWER_H
#define SEP_ANSWER_H

#include <linux/errno.h>
#include <linux/string.h>

struct sep_answer {
	void *data;
	size_t size;
	size_t used;
};

static inline int sep_answer_add(struct sep_answer *answer, const void *item, size_t size)
{
	if (size > answer->size - answer->used)
		return -ENOSPC;
	memcpy(answer->data + answer->used, item, size);
	answer->used += size;
	return 0;
}

#endif
