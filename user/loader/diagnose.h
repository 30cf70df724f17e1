/* SPDX-License-Identifier: GPL-2.0 */
/* Each reason for which the driver cannot be loaded, with its remedy. A check gives 0 or -1. */
#ifndef SEP_LOADER_DIAGNOSE_H
#define SEP_LOADER_DIAGNOSE_H

#include "base/error.h"
#include "loader/module.h"

bool diagnose_in_container(void);
bool diagnose_has_secure_boot(void);

/* Not root, or in a container. */
int diagnose_check_privilege(struct error *err);

/* The kernel takes no modules. */
int diagnose_check_kernel(struct error *err);

/* The driver could be loaded, but not used. */
int diagnose_check_lockdown(struct error *err);

/* There is no file, it is damaged, or it is for another kernel. The caller adds the remedy. */
int diagnose_check_file(const struct module_file *file, struct error *err);

int diagnose_check_signature(const struct module_file *file, struct error *err);

/* Explains the errno and the @log of a module_insert() that failed. */
int diagnose_explain(const struct module_file *file, int errnum, const char *log,
		     struct error *err);

#endif
