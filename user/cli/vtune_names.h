/* SPDX-License-Identifier: GPL-2.0 */
/* VTune's and Advisor's names for analyses and commands. */
#ifndef SEP_CLI_VTUNE_NAMES_H
#define SEP_CLI_VTUNE_NAMES_H

#include "cli/options.h"

struct vtune_analysis {
	const char *name;
	const char *abbreviation;	/* for {at} */
	const char *ours;
};

extern const struct keywords vtune_analysis_names, vtune_command_names;

/* It refuses an unknown one with STATUS_USAGE. */
const struct vtune_analysis *vtune_analysis_find(const char *name, struct error *err);
/* sep's name for the analysis @name, which may be that already. */
const char *vtune_analysis_ours(const char *name);
/* The command for a @verb of -command, or CMD_NONE. */
enum option vtune_command_of(const char *verb);

#endif
