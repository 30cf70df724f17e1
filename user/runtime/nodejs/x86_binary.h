/* SPDX-License-Identifier: GPL-2.0 */
/* What V8's walker needs and no export gives: where the builtins are, and a thread's isolate. */
#ifndef SEP_RUNTIME_NODEJS_X86_BINARY_H
#define SEP_RUNTIME_NODEJS_X86_BINARY_H

#include "runtime/script.h"
#include "walk/x86_v8_layout.h"

/* Adds both to @layout. It fails as the open() of struct script_ops does. */
bool v8_locate(struct sep_v8_layout *layout, const struct script_target *target, char **reason);

#endif
