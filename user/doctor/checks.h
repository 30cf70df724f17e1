/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SEP_DOCTOR_CHECKS_H
#define SEP_DOCTOR_CHECKS_H

#include "doctor/facts.h"
#include "doctor/finding.h"

#define KERNEL_SYSCTLS "/proc/sys/kernel/"

typedef void check_fn(const struct facts *facts, struct finding *finding);

#define CHECK_ROW(id) check_fn check_##id;
#include "doctor/check_rows.h"

#endif
