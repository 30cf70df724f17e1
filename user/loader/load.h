/* SPDX-License-Identifier: GPL-2.0 */
/* Getting a driver that suits these tools into the kernel, and out again. */
#ifndef SEP_LOADER_LOAD_H
#define SEP_LOADER_LOAD_H

#include "base/error.h"
#include "loader/module.h"

/* Prints a line for each prerequisite, and changes nothing. The status of the first not met. */
enum status check_prerequisites(void);
/* Two of them. @finding has STATUS_OK if it is met, and a text either way. */
void prerequisite_file(struct error *finding);
void prerequisite_signature(struct error *finding);

/* Fails unless @file will do, or DKMS can be asked for one that will. It changes nothing. */
int load_check_file(const struct module_file *file, struct error *err);

/* Fills @file with @find. If that file does not fit and DKMS can build one, it does so first. */
int load_obtain_file(void (*find)(struct module_file *file), struct module_file *file,
		     struct error *err);

/* sep's and sepreg's -i and -u, which print what they did. @group and @mode can be NULL. */
int driver_install(const char *group, const char *mode, struct error *err);
int driver_uninstall(bool force, struct error *err);

/* A line for each collection, each begun with "\n  ", to be freed. NULL if there are none. */
char *driver_list_collections(int device);

#endif
