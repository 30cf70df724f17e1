/* SPDX-License-Identifier: GPL-2.0 */
/* sep -bug-report: the diagnosis and the relevant logs, as one plain text. */
#ifndef SEP_DOCTOR_BUG_REPORT_H
#define SEP_DOCTOR_BUG_REPORT_H

#include "remote/command.h"

/* @name is as for bug_file_save(), or "-" for stdout. @run is as for diagnosis_new(). */
int bug_report_write(const char *name, worker_fn *run, struct error *err);

#endif
