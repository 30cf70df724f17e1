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
	.name = "Node.js",
	.module = "[node]",
	.runtime = SEP_RUNTIME_V8,
	.files = (const char *const[]){ "node*", "libnode.so*", NULL },
	.recognize = recognize,
};

const struct runtime_ops nodejs_runtime = {
	.scripts = &scripts,

};
