/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SEP_DOCTOR_BUG_FILE_H
#define SEP_DOCTOR_BUG_FILE_H

#include "base/error.h"

/*
 * Saves @text with mode 0600 and the rights of whoever ran sudo. If @name is NULL or a folder, it
 * takes a name that is free. An earlier file is renamed, and a link is refused. Returns the path,
 * to be freed, or NULL.
 */
char *bug_file_save(const char *name, const char *text, struct error *err);

#endif
