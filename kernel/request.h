/* SPDX-License-Identifier: GPL-2.0 */
/* Validation of the argument of SEP_IOC_RESERVE. */
#ifndef SEP_REQUEST_H
#define SEP_REQUEST_H

#include <linux/fs.h>

#include "collection.h"

/* Checks every field of @request, and builds its collection. Touches no hardware. */
struct sep_collection *sep_request_build(struct sep_reserve *request, struct file *file);

#endif
