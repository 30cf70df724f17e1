/* SPDX-License-Identifier: GPL-2.0 */
/* Finds the file that a row of modules stands for, after the run. */
#ifndef SEP_SYMBOLS_REOPEN_H
#define SEP_SYMBOLS_REOPEN_H

#include "tb7/format.h"

/* A descriptor of those very contents, or -1. @search_dirs ends in NULL, or is NULL. */
int module_reopen(const struct tb7_module *module, const char *const *search_dirs);

#endif
