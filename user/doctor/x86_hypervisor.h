/* SPDX-License-Identifier: GPL-2.0 */
/* Which hypervisor this is, and how it is made to give its guest a PMU. */
#ifndef SEP_DOCTOR_X86_HYPERVISOR_H
#define SEP_DOCTOR_X86_HYPERVISOR_H

struct hypervisor {
	const char *name;
	const char *signature;		/* how CPUID's begins */
	const char *file, *text;	/* or NULL; the file holds the text */
	const char *remedy;
};

/* NULL on bare metal. */
const struct hypervisor *hypervisor_find(void);

#endif
