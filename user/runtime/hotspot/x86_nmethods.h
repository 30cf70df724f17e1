/* SPDX-License-Identifier: GPL-2.0 */
/* Which methods and lines the code of a compiled method belongs to. */
#ifndef SEP_RUNTIME_HOTSPOT_X86_NMETHODS_H
#define SEP_RUNTIME_HOTSPOT_X86_NMETHODS_H

#include "runtime/hotspot/methods.h"

/* For a frame of kind SEP_HOTSPOT_COMPILED or SEP_HOTSPOT_CALLING. */
bool nmethod_describe(struct java_reader *reader, const struct sep_script_frame *frame,
		      struct script_names *names);
struct code_copy nmethod_copy_code(struct java_reader *reader,
				   const struct sep_script_frame *frame);
void nmethod_free(void *nmethod);

#endif
