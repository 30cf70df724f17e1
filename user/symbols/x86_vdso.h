/* SPDX-License-Identifier: GPL-2.0 */
/* The code that this kernel maps into every 64-bit or, if @is_32bit, every 32-bit program. */
#ifndef SEP_SYMBOLS_X86_VDSO_H
#define SEP_SYMBOLS_X86_VDSO_H

#include <stdbool.h>

#define VDSO_PATH	"[vdso]"
#define VDSO32_PATH	"[vdso32]"

/* Its ELF image as a file in memory, or -1. */
int vdso_open(bool is_32bit);

#endif
