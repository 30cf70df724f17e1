/* SPDX-License-Identifier: GPL-2.0 */
/* The JSON that the HTML page holds, as user/viewer/script/data.js describes it. */
#ifndef SEP_EXPORT_HTML_H
#define SEP_EXPORT_HTML_H

#include "export/export.h"
#include "export/labelled_tree.h"

/* The whole of it. NULL on failure. */
json_t *html_data(const struct export *export, struct error *err);

/* The title, the collection's metadata, its warnings, marks and pauses. */
json_t *html_summary(const struct view *view);

/*
 * Each source file of @tree, with the text around its sampled lines. A page gets shared, and the
 * paths are untrusted. So a file is read with the rights of whoever ran sudo, and is included only
 * if it is below a -source-dir or the working directory.
 */
json_t *html_sources(const struct export *export, const struct labelled_tree *tree,
		     struct error *err);

#endif
