/* SPDX-License-Identifier: GPL-2.0 */
/* The other views of the file system on this machine: containers and chroots. */
#ifndef SEP_SYMBOLS_ROOTS_H
#define SEP_SYMBOLS_ROOTS_H

#include <stdint.h>

/*
 * The pid of the oldest process under each root but ours, and then 0. The list
 * may be a moment old, so what is found through it has to be checked.
 */
const uint32_t *roots_foreign(void);

#endif
