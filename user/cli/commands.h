/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SEP_CLI_COMMANDS_H
#define SEP_CLI_COMMANDS_H

#include "cli/options.h"

/* Carries out any command on this machine. */
int command_run(const struct options *options, struct error *err);

/* -start, -count and -top */
int command_start(const struct options *options, struct error *err);
/* -stop, -pause, -resume, -mark, -cancel and -snapshot */
int command_control(const struct options *options, struct error *err);
int command_release(const struct options *options, struct error *err);
int command_status(const struct options *options, struct error *err);
int command_report(const struct options *options, struct error *err);
int command_export(const struct options *options, struct error *err);
int command_finalize(const struct options *options, struct error *err);
int command_event_list(const struct options *options, struct error *err);
int command_analysis_list(const struct options *options, struct error *err);
int command_platform(const struct options *options, struct error *err);
int command_pmu_types(const struct options *options, struct error *err);
/* Any command with -target-system, and what it runs on the target. */
int command_remote(const struct options *options, struct error *err);
int command_serve(const struct options *options, struct error *err);
int command_help(const struct options *options, struct error *err);

#endif
