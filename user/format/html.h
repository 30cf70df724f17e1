/* SPDX-License-Identifier: GPL-2.0 */
/* A report's text as a page. */
#ifndef SEP_FORMAT_HTML_H
#define SEP_FORMAT_HTML_H

#include <stdio.h>

/* Writes a page whose whole content is @text, in which columns keep their places. */
void html_write_text(FILE *out, const char *title, const char *text);

#endif
