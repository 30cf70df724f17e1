/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SEP_BASE_UTIL_H
#define SEP_BASE_UTIL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <time.h>

/* xmalloc(), xcalloc(), xrealloc(), xstrdup() and xasprintf() exit when memory runs out. */
#define HAVE_DECL_BASENAME 1
#include <libiberty/libiberty.h>

#define NSEC_PER_MSEC	UINT64_C(1000000)
#define NSEC_PER_SEC	UINT64_C(1000000000)

/* CLOCK_MONOTONIC as the kernel stamps records with it, even inside a time namespace. */
uint64_t monotonic_ns(void);

/* Reads a small file, such as one in /proc, without its last newline. -errno, or the length. */
int read_text(const char *path, char *text, size_t size);

/* The number that a small file holds, or @otherwise. */
long read_number(const char *path, long otherwise);

/* A whole string of decimal digits, or of hexadecimal ones after "0x". */
bool parse_u64(const char *text, uint64_t *value);

bool ends_with(const char *text, const char *end);

/* To the hard limit. */
void raise_file_limit(void);

/* 1, 2 or 5 times a power of ten, from a millisecond up. @least_ns is below 10^19. */
uint64_t round_interval(uint64_t least_ns);

#endif
