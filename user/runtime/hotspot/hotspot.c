// SPDX-License-Identifier: GPL-2.0
#include "runtime/runtime.h"
#include "runtime/script.h"
#include "unwind/x86_frame.h"

static bool recognize(const struct exports *exports)
{
	(void)exports;
	return false;
}

static const struct script_ops scripts = {
	.name = "Java",
	.module = "[java]",
	.runtime = SEP_RUNTIME_HOTSPOT,
	.files = (const char *const[]){ "libjvm.so*", NULL },
	.recognize = recognize,
};

const struct runtime_ops hotspot_runtime = {
	.scripts = &scripts,

};
