/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SEP_SYMBOLS_DEMANGLE_H
#define SEP_SYMBOLS_DEMANGLE_H

/* The C++ or Rust name that @name encodes, to be freed, or NULL. */
char *symbol_demangle(const char *name);

#endif
