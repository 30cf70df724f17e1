/* SPDX-License-Identifier: GPL-2.0 */
/* The vendor's front end's spellings of our commands. */
#ifndef SEP_CLI_HABITS_H
#define SEP_CLI_HABITS_H

#include "base/error.h"

/* The collection's file, in the folder of -r. */
#define RESULT_FILE "result.tb7"

/* Replaces *@argv, if it has any, with the same command in our own words. */
int habits_respell(char ***argv, struct error *err);

#endif
