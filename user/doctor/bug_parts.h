/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The parts of a bug report that are read from the system. Each takes only what it knows to be
 * free of secrets. It returns its text, to be freed, or NULL with the reason in @err.
 */
#ifndef SEP_DOCTOR_BUG_PARTS_H
#define SEP_DOCTOR_BUG_PARTS_H

#include "base/error.h"

char *part_versions(struct error *err);
char *part_cpu(struct error *err);
char *part_settings(struct error *err);
char *part_limits(struct error *err);
char *part_kernel_parameters(struct error *err);
char *part_kernel_config(struct error *err);
char *part_kernel_log(struct error *err);
char *part_dkms_log(struct error *err);

#endif
