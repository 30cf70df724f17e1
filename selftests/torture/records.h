/* SPDX-License-Identifier: GPL-2.0 */
#ifndef TORTURE_RECORDS_H
#define TORTURE_RECORDS_H

#include "torture.h"

/* Checks that a record is well formed, fits in @room bytes, and has zeroes in unused fields. */
void check_record(const struct sep_record *record, uint64_t room,
		  const struct sep_reserve *request);
/* Checks for a string that is followed only by zeroes. */
void check_text(const char *text, size_t size);
/* Each is NULL if the sample has none. */
const struct sep_scripts *scripts_of(const struct sep_sample *sample);
const struct sep_miss *miss_of(const struct sep_sample *sample);
const struct sep_user_stack *stack_of(const struct sep_sample *sample);

#endif
