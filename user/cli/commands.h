/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SEP_CLI_COMMANDS_H
#define SEP_CLI_COMMANDS_H

#include "cli/options.h"

/* Carries out any command here, or through -target-system. */
int command_run(const struct options *options, struct error *err);

/* -start, -count and -top */
int command_start(const struct options *options, struct error *err);
/* -stop, -pause, -resume, -mark, -cancel and -snapshot */
int command_control(const struct options *options, struct error *err);
int command_release(const struct options *options, struct error *err);
int command_status(const struct options *options, struct error *err);
int command_report(const struct options *options, struct error *err);
int command_export(const struct options *options, struct error *err);
int command_import(const struct options *options, struct error *err);
int command_doctor(const struct options *options, struct error *err);
int command_bug_report(const struct options *options, struct error *err);
int command_finalize(const struct options *options, struct error *err);
int command_event_list(const struct options *options, struct error *err);
int command_analysis_list(const struct options *options, struct error *err);
int command_platform(const struct options *options, struct error *err);
int command_pmu_types(const struct options *options, struct error *err);
/* Any command with -target-system. */
int command_remote(const struct options *options, struct error *err);

struct view;

/*
 * For -el: lists the processor's events whose names hold @pattern, or match it if it has a
 * wildcard. @view needs only its format and stream.
 */
int events_list(struct view *view, const char *pattern, bool described, struct error *err);

#endif
