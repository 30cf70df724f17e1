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
	.name = "Python",
	.module = "[python]",
	.runtime = SEP_RUNTIME_CPYTHON,
	.files = (const char *const[]){ "python*", "libpython*", NULL },
	.recognize = recognize,
};

const struct runtime_ops cpython_runtime = {
	.scripts = &scripts,
	.evaluator = "_PyEval_EvalFrameDefault",
	.step = x86_step_from_trampoline,
};
