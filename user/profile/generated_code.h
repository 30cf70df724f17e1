/* SPDX-License-Identifier: GPL-2.0 */
/* The instructions that a file has kept of generated functions. */
#ifndef SEP_PROFILE_GENERATED_CODE_H
#define SEP_PROFILE_GENERATED_CODE_H

#include "profile/profile.h"
#include "symbols/function_code.h"

/* By location, and to be freed. Its @code is 0 where none is kept. */
struct tb7_placement *generated_placements(const struct profile *profile);

/* Fills the empty @code with the function that begins in that @row, as far as it is sound. */
void generated_code_read(struct function_code *code, const struct profile *profile, uint64_t row);

#endif
