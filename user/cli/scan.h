/* SPDX-License-Identifier: GPL-2.0 */
/* Splits what was typed into options, plain words and the program, and finds the command. */
#ifndef SEP_CLI_SCAN_H
#define SEP_CLI_SCAN_H

#include "cli/translation.h"

/* @words ends in NULL. With @bare_program, a collection's program needs no "--" before it. */
int scan_line(struct translation *line, char **words, bool bare_program, struct error *err);

#endif
