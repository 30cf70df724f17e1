/* SPDX-License-Identifier: GPL-2.0 */
/* Reads Python's objects from a process. Each hash is the one that the walker makes. */
#ifndef SEP_RUNTIME_CPYTHON_OBJECT_H
#define SEP_RUNTIME_CPYTHON_OBJECT_H

#include "runtime/cpython/layout.h"

struct cpython_reader {
	const struct cpython_version *version;
	struct process_memory *memory;
};

bool cpython_has_type(const struct cpython_reader *reader, uint64_t object, const char *name);
/* To be freed, or NULL. */
char *cpython_copy(const struct cpython_reader *reader, uint64_t start, size_t size,
		   uint64_t *hash);
/* A str in UTF-8, to be freed, or NULL. */
char *cpython_text(const struct cpython_reader *reader, uint64_t object, uint64_t *hash);

#endif
