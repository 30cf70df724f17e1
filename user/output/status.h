/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SEP_OUTPUT_STATUS_H
#define SEP_OUTPUT_STATUS_H

#include <stdio.h>

#include "collect/holders.h"

struct pmu_status {
	const struct sep_info *driver;	/* NULL if it cannot be used */
	const char *why_no_driver;
	const struct holders *holders;
};

void status_write_text(const struct pmu_status *status, FILE *out);
void status_write_json(const struct pmu_status *status, FILE *out);

#endif
