/* SPDX-License-Identifier: GPL-2.0 */
/* The numbers that options take. */
#ifndef SEP_CLI_VALUES_H
#define SEP_CLI_VALUES_H

#include <stdbool.h>
#include <stdint.h>

#define SECONDS_MAX 1000000000

/* "3", "0.25" or ".5". A time that is not zero never rounds to zero. */
bool parse_seconds(const char *text, uint64_t *ns);

/* Bytes, or with K, M or G and then B or iB if you like: all powers of 1024. */
bool parse_size(const char *text, uint64_t *bytes);

#endif
