/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SEP_VIEWER_EXCERPTS_H
#define SEP_VIEWER_EXCERPTS_H

#include <jansson.h>

#include "export/calltree.h"
#include "export/export.h"

/*
 * Each of the tree's source files, with the text around its sampled lines. A page gets
 * shared and anyone may have chosen the paths, so a file is read with the rights of whoever
 * ran sudo, and used only if it is below a -source-dir or the working directory.
 */
json_t *excerpts_of(const struct export *export, const struct calltree *tree, struct error *err);

#endif
