/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Finds the code that a process has copied from a file to other memory at the same addresses, as
 * Node.js and PHP do to have it in huge pages.
 */
#ifndef SEP_MACHINE_MOVED_TEXT_H
#define SEP_MACHINE_MOVED_TEXT_H

#include "machine/host_ops.h"

/* As host_ops.list_moved_text. */
void moved_text_list(uint32_t pid, moved_text_fn *visit, void *context);

#endif
