/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SEP_VIEWER_DATA_H
#define SEP_VIEWER_DATA_H

#include <jansson.h>

#include "export/export.h"

/* All that the page shows, as data.js describes it. NULL on failure. */
json_t *viewer_data(const struct export *export, struct error *err);

/* The title, the facts of the collection, its warnings, marks and pauses. */
json_t *viewer_summary(const struct export *export);

/* Anybody's text, as a terminal would be shown it. */
json_t *viewer_text(const char *text);

#endif
