/* SPDX-License-Identifier: GPL-2.0 */
/* Finds out from a CPython's file which version it is, and how it lays out its structures. */
#ifndef SEP_RUNTIME_CPYTHON_VERSION_H
#define SEP_RUNTIME_CPYTHON_VERSION_H

#include "runtime/cpython/layout.h"
#include "symbols/exports.h"

/* NULL, or else why it cannot be read, to be freed. */
char *cpython_version_read(struct cpython_version *version, const struct exports *exports,
			   uint64_t bias);

#endif
