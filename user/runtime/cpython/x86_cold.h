/* SPDX-License-Identifier: GPL-2.0 */
/* Finds the part of a function that the compiler has moved away, in a file without symbols. */
#ifndef SEP_RUNTIME_CPYTHON_X86_COLD_H
#define SEP_RUNTIME_CPYTHON_X86_COLD_H

#include "symbols/exports.h"

/* Zeroes if it has none. It is meant for a large function, which branches there often. */
struct export x86_cold_part(const struct exports *exports, struct export function);

#endif
