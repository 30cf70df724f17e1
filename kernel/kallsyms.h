/* SPDX-License-Identifier: GPL-2.0 */
/* SEP_IOC_SYMBOL: kernel symbols for users to whom /proc/kallsyms shows no addresses. */
#ifndef SEP_KALLSYMS_H
#define SEP_KALLSYMS_H

#include "uapi/sepdrv.h"

int sep_kallsyms_lookup(struct sep_symbol *symbol);

#endif
