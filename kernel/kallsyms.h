/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SEP_SYMBOL_H
#define SEP_SYMBOL_H

#include "uapi/sepdrv.h"

int sep_symbol_find(struct sep_symbol *symbol);

#endif
