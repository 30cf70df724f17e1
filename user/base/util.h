/* SPDX-License-Identifier: GPL-2.0 */
/* Small things that libc lacks. */
#ifndef SEP_BASE_UTIL_H
#define SEP_BASE_UTIL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

/* xmalloc(), xcalloc(), xrealloc(), xstrdup() and xasprintf() exit when memory runs out. */
#define HAVE_DECL_BASENAME 1
#include <libiberty/libiberty.h>

static inline void free_pointee(void *pointer)
{
	free(*(void **)pointer);
}

/* As the kernel's __free(kfree): the variable's memory is freed when it goes out of scope. */
#define __autofree __attribute__((cleanup(free_pointee)))

/* 0 if it cannot be had. */
uint64_t file_size(int fd);

/* Closes *@fd unless it is negative, and sets it to -1. Keeps errno. */
void close_fd(int *fd);
#define __autoclose __attribute__((cleanup(close_fd)))

#define NSEC_PER_MSEC	UINT64_C(1000000)
#define NSEC_PER_SEC	UINT64_C(1000000000)
#define NEVER		UINT64_MAX	/* as a time */
#define CACHE_LINE	64		/* bytes */

/* CLOCK_MONOTONIC as the kernel stamps records with it, even inside a time namespace. */
uint64_t monotonic_ns(void);
/* That of CLOCK_MONOTONIC, from a timens_offsets file in /proc; 0 if there is none. */
uint64_t time_namespace_offset_ns(const char *path);

/* 0 if there is no such clock. */
uint64_t clock_ns(clockid_t clock);

/* The CPU time that this process has used. */
#define cpu_time_ns() clock_ns(CLOCK_PROCESS_CPUTIME_ID)

/* Reads a small file, such as one in /proc, without its last newline. -errno, or the length. */
int read_text(const char *path, char *text, size_t size);

/* The number that a small file holds, or @otherwise. */
long read_number(const char *path, long otherwise);

/* A whole string of decimal digits, or of hexadecimal ones after "0x". */
bool parse_u64(const char *text, uint64_t *value);

/*
 * "3", "0.25", ".5" or "1,5". A number that is not zero never rounds to zero. These four ignore
 * letter case, and white space around the number.
 */
bool parse_decimal(const char *text, uint64_t *billionths);
/* Seconds, or with units from ns to d, as in "500ms" and "1m30s". */
bool parse_seconds(const char *text, uint64_t *ns);
/* A whole number of hertz, as in "99", "99Hz" and "1.5kHz". */
bool parse_rate(const char *text, uint64_t *hertz);
/* Bytes, or with K, M, G or T and then B or iB if you like: all powers of 1024. */
bool parse_size(const char *text, uint64_t *bytes);
/* As in "1,500", which they refuse: it is 1500 to some and 1.5 to others. */
bool comma_is_ambiguous(const char *text);

bool ends_with(const char *text, const char *end);

/* To the hard limit. */
void raise_file_limit(void);

/* 1, 2 or 5 times a power of ten, from a millisecond up. @least_ns is below 10^19. */
uint64_t round_interval(uint64_t least_ns);

#endif
