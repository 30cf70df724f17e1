/* SPDX-License-Identifier: GPL-2.0 */
#ifndef TORTURE_RECORDS_H
#define TORTURE_RECORDS_H

#include "torture.h"

/* It is well formed, within @room bytes, and holds nothing where it should hold nothing. */
void check_record(const struct sep_record *record, uint64_t room,
		  const struct sep_reserve *request);
/* A string, and then only zeroes. */
void check_text(const char *text, size_t size);
/* NULL if it has none. */
const struct sep_user_stack *stack_of(const struct sep_sample *sample);

#endif
