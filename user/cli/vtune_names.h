/* SPDX-License-Identifier: GPL-2.0 */
/* VTune's names for analyses and commands. */
#ifndef SEP_CLI_VTUNE_NAMES_H
#define SEP_CLI_VTUNE_NAMES_H

#include "cli/options.h"

struct vtune_analysis {
	const char *name;
	const char *abbreviation;	/* for {at} */
	const char *ours;		/* NULL if another has to stand in for it */
};

extern const struct keywords vtune_analysis_names, vtune_command_names;

/* It refuses an unknown one with STATUS_USAGE. */
const struct vtune_analysis *vtune_analysis_find(const char *name, struct error *err);
/* What -atype runs for @name on this machine. It says so if that is a stand-in. */
const char *vtune_analysis_here(const char *name);
/* The command for a @verb of -command, or CMD_NONE. */
enum option vtune_command_of(const char *verb);

#endif
