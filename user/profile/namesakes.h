/* SPDX-License-Identifier: GPL-2.0 */
/* Namesakes are different functions of one name in one object. Each gets a label of its own. */
#ifndef SEP_PROFILE_NAMESAKES_H
#define SEP_PROFILE_NAMESAKES_H

#include "profile/profile.h"

/* How much a label says beside the name. */
enum label_detail {
	DETAIL_NONE,
	DETAIL_ORIGIN,		/* the file's name, or the instance */
	DETAIL_VARIANT,		/* and the line, the form of a destructor, or Rust's hash */
	DETAIL_ALL,		/* the whole path, or the symbol */
};

/* To be freed. @function has a symbol. */
char *function_label_with(const struct profile_function *function, enum label_detail detail);

/*
 * Finds the namesakes that the rows of symbols do not tell apart, as in a file that has no origins.
 * Returns an origin or NULL for each row; the array is to be freed.
 */
const char **namesakes_infer(struct profile *profile);

/* Gives each function the least detail that sets its label apart. */
void namesakes_tell_apart(struct profile *profile);

#endif
