/* SPDX-License-Identifier: GPL-2.0 */
/* Everything that loading the driver needs, looked at without changing anything. */
#ifndef SEP_LOADER_CHECK_H
#define SEP_LOADER_CHECK_H

#include "base/error.h"

/* @finding has STATUS_OK if all is well, and otherwise gives the cause and the remedy. */
typedef void check_report(const char *subject, const struct error *finding);

/* Reports each prerequisite. Returns the status of the first that is not met. */
enum status check_prerequisites(check_report *report);

#endif
