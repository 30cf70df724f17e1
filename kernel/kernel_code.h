/* SPDX-License-Identifier: GPL-2.0 */
/* Records of kernel modules and BPF programs as they come and go. */
#ifndef SEP_CODE_H
#define SEP_CODE_H

#include <linux/kprobes.h>
#include <linux/notifier.h>

#include "collection.h"

struct sep_codes {
	struct sep_collection *collection;
	struct notifier_block modules;
	struct kprobe programs;
	bool watching_programs;
};

void sep_codes_watch(struct sep_codes *codes);
void sep_codes_unwatch(struct sep_codes *codes);

#endif
