/* SPDX-License-Identifier: GPL-2.0 */
/* Gives each text a number once. One that is all zeroes is empty. */
#ifndef SEP_SYMBOLS_TEXTSET_H
#define SEP_SYMBOLS_TEXTSET_H

#include <stdint.h>

struct textset {
	void *tree;	/* not a hash table: a file chooses the keys */
};

/* The place of @text's number, which is 0 until the caller sets it. */
uint32_t *textset_number(struct textset *set, const char *text);
void textset_free(struct textset *set);

#endif
