/* SPDX-License-Identifier: GPL-2.0 */
/* Advisor's command line, where it is more than VTune's. */
#ifndef SEP_CLI_ADVISOR_COMPAT_H
#define SEP_CLI_ADVISOR_COMPAT_H

#include "cli/translation.h"

rewrite_fn advisor_interval;

#endif
