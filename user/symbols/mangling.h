/* SPDX-License-Identifier: GPL-2.0 */
/* C++ and Rust symbols: demangling, and what can be read off them without it. */
#ifndef SEP_SYMBOLS_MANGLING_H
#define SEP_SYMBOLS_MANGLING_H

#include <stdbool.h>
#include <stdint.h>

#define RUST_HASH_DIGITS	16
#define RUST_HASH_SHOWN		9	/* the "h" and eight digits */

static inline bool symbol_is_mangled(const char *name)
{
	return name[0] == '_' && (name[1] == 'Z' || name[1] == 'R');
}

/* The C++ or Rust name that @name encodes, to be freed, or NULL. */
char *symbol_demangle(const char *name);

/* The "h" before the hash that tells apart the instances in Rust's legacy mangling, or NULL. */
const char *symbol_rust_hash(const char *name);

/* Whether copies of @name are one function: a Rust symbol spells out its crate and instance. */
bool symbol_is_rust(const char *name);

/* "deleting" or "base object" for those forms of a C++ destructor or constructor, else "". */
const char *symbol_variant(const char *name);

/* A hash that is equal for symbols that demangle alike, and for few others. */
uint64_t symbol_likeness(const char *name);

#endif
