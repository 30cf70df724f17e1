/* SPDX-License-Identifier: GPL-2.0 */
/* A profile's functions: grouping locations into them, labelling them, and finding one by name. */
#ifndef SEP_PROFILE_FUNCTIONS_H
#define SEP_PROFILE_FUNCTIONS_H

#include "profile/profile.h"
#include "symbols/name_shorten.h"

/*
 * Gives each location its function, and with @inlined each line too. The symbols must be sorted.
 * It can be repeated, and objects then keep their numbers.
 */
void functions_group(struct profile *profile, bool inlined);

/* How much a label adds to a name that several functions of one object share. */
enum label_detail {
	DETAIL_NONE,
	DETAIL_ORIGIN,		/* the file's name, or the instance */
	DETAIL_VARIANT,		/* and the line, the form of a destructor, or Rust's hash */
	DETAIL_ALL,		/* the whole path, or the symbol */
};

/* To be freed. @function has a symbol. */
char *function_label_with(const struct profile_function *function, enum label_detail detail);

/*
 * Finds different functions of one name whose rows of symbols have no origin to tell them apart,
 * and makes origins up for them. Returns an origin or NULL for each row; free the array.
 */
const char **functions_infer_origins(struct profile *profile);

/* Gives each script's object as many folders in its name as set it apart. */
void scripts_disambiguate(struct profile *profile);

/* Gives each function the least detail that sets its label apart. */
void functions_disambiguate(struct profile *profile);

/* Fills a struct name_set with the functions of the profile @context. */
void function_names_add(struct name_set *set, void *context);

/*
 * @word is a name as a report prints it, a tail of one, a pattern or a symbol, and may end in
 * @MODULE. @amounts, by function, orders the candidates in an error message. A function whose
 * amount is 0 is chosen only if no other fits as well.
 */
int find_function(struct profile *profile, const char *word, const uint64_t *amounts,
		  uint32_t *function, struct error *err);
/* Sets @found, by function, for all that fit @word equally well. False if there are none. */
bool find_functions(struct profile *profile, const char *word, bool *found);
/* Then this fails with the names that are like @word. */
int refuse_function(struct profile *profile, const char *word, struct error *err);

#endif
