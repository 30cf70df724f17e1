/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SEP_CLI_COMMANDS_H
#define SEP_CLI_COMMANDS_H

#include "cli/options.h"

int command_start(const struct options *options, struct error *err);
/* -stop, -pause, -resume, -mark and -cancel */
int command_control(const struct options *options, struct error *err);
int command_release(const struct options *options, struct error *err);
int command_status(const struct options *options, struct error *err);
int command_help(const struct options *options, struct error *err);

#endif
