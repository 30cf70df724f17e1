/* SPDX-License-Identifier: GPL-2.0 */
/* Reads a process's code objects, and keeps what they say by their contents. */
#ifndef SEP_RUNTIME_CPYTHON_CODE_H
#define SEP_RUNTIME_CPYTHON_CODE_H

#include "runtime/cpython/layout.h"
#include "runtime/script.h"

struct cpython_codes;

struct cpython_codes *cpython_codes_new(void);
void cpython_codes_free(struct cpython_codes *codes);
/* False unless @frame's code is or has been read as it was at the sample. */
bool cpython_codes_describe(struct cpython_codes *codes, const struct cpython_version *version,
			    struct process_memory *memory, const struct sep_script_frame *frame,
			    struct script_function *function);

#endif
