// SPDX-License-Identifier: GPL-2.0
#include "cli/habits.h"

/* PLACEHOLDER */
int habits_respell(char ***argv, struct error *err)
{
	(void)argv;
	(void)err;
	return 0;
}
