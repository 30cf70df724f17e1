/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SEP_OUTPUT_SUMMARY_TEXT_H
#define SEP_OUTPUT_SUMMARY_TEXT_H

#include <jansson.h>
#include <stdio.h>

/* Words the object that summary.c builds. */
void summary_write_text(json_t *summary, FILE *out);

#endif
