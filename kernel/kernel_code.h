/* SPDX-License-Identifier: GPL-2.0 */
/* Records of kernel modules and BPF programs as they are loaded and unloaded. */
#ifndef SEP_KERNEL_CODE_H
#define SEP_KERNEL_CODE_H

#include <linux/kprobes.h>
#include <linux/notifier.h>

#include "collection.h"

struct sep_kernel_code {
	struct sep_collection *collection;
	struct notifier_block modules;
	struct kprobe programs;
	bool watching_programs;
};

void sep_kernel_code_watch(struct sep_kernel_code *code);
void sep_kernel_code_unwatch(struct sep_kernel_code *code);

#endif
