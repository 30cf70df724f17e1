/* SPDX-License-Identifier: GPL-2.0 */
/* Gets the code of a kernel function from the running kernel or its files, or says what would. */
#ifndef SEP_REPORT_KERNEL_CODE_H
#define SEP_REPORT_KERNEL_CODE_H

#include "report/context.h"
#include "symbols/function_code.h"

/*
 * Fills the empty @code with the function @symbol, which may be NULL, and sets *@path if its bytes
 * are from a file. Returns NULL, or why it has no bytes and what to do. Both are to be freed.
 */
char *kernel_code_read(const struct view *view, const struct tb7_symbol *symbol,
		       struct function_code *code, char **path);

#endif
