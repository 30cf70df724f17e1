/* SPDX-License-Identifier: GPL-2.0 */
/* Getting a driver that suits these tools into the kernel. */
#ifndef SEP_LOADER_LOAD_H
#define SEP_LOADER_LOAD_H

#include "base/error.h"
#include "loader/module.h"

/* Fails unless @file will do, or DKMS can be asked for one that will. It changes nothing. */
int load_check_file(const struct module_file *file, struct error *err);

/* Fills @file by @find, after building the driver if what that finds is not the best there is. */
int load_obtain_file(void (*find)(struct module_file *file), struct module_file *file,
		     struct error *err);

/* Loads the driver, replaces an idle older one, or leaves the loaded one be. Says which. */
int load_driver(struct error *err);

#endif
