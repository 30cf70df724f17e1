/* SPDX-License-Identifier: GPL-2.0 */
/* From a position in bytecode or in instructions to functions and lines. */
#ifndef SEP_RUNTIME_NODEJS_CODE_H
#define SEP_RUNTIME_NODEJS_CODE_H

#include "runtime/nodejs/isolate.h"

#define V8_WASM_NAME "(WebAssembly)"

/* For a frame of a kind that has a function. It sets the functions of @names. */
bool v8_describe(const struct v8_schema *schema, struct v8_cache *cache,
		 struct process_memory *memory, const struct sep_script_frame *frame,
		 struct script_names *names);
struct code_copy v8_copy_code(const struct v8_schema *schema, struct v8_cache *cache,
			      struct process_memory *memory, const struct sep_script_frame *frame);
/* Leaves it as zeroes. */
void v8_cache_clear(struct v8_cache *cache);

#endif
