/* SPDX-License-Identifier: GPL-2.0 */
/* Where each version of CPython has the members of its structures. */
#ifndef SEP_RUNTIME_CPYTHON_LAYOUT_H
#define SEP_RUNTIME_CPYTHON_LAYOUT_H

#include "runtime/peek.h"
#include "walk/cpython.h"

/* Minor versions. */
#define CPYTHON_OLDEST		9
#define CPYTHON_DESCRIBED	13	/* the first with _Py_DebugOffsets */
#define CPYTHON_NEWEST		14

#define CPYTHON_DEBUG_WORDS	96

struct cpython_version {
	unsigned int minor;
	struct sep_cpython_layout layout;
	uint32_t object_type, type_flags, type_name;	/* offsets that only the collector needs */
};

/* Both fill in @version from its minor, with the layout's addresses as offsets in _PyRuntime. */

/* Returns the size of a code object. */
uint64_t cpython_layout_from_table(struct cpython_version *version);
/* @words are the first of _PyRuntime. False if they make no sense. */
bool cpython_layout_from_offsets(struct cpython_version *version,
				 const uint64_t words[CPYTHON_DEBUG_WORDS]);

#endif
