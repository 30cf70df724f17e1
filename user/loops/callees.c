// SPDX-License-Identifier: GPL-2.0
#include "loops/callees.h"

#include "base/patterns.h"

#define MAX_BYTES 1024

enum callee_kind callee_by_name(const char *symbol)
{
	static const char *const vector[] = {
		"_ZGV[bcde][NM]*", "__svml_*", "Sleef_*[df][0-9]*", "amd_vr[sd][0-9]*", NULL,
	};
	static const char *const noreturn[] = {
		"abort", "exit", "_exit", "_Exit", "quick_exit", "pthread_exit", "thrd_exit",
		"err", "errx", "verr", "verrx", "longjmp", "_longjmp", "siglongjmp", "__longjmp_chk",
		"__assert", "__assert*_fail", "__stack_chk_fail*", "__chk_fail", "__fortify_fail",
		"__libc_fatal", "_Unwind_Resume", "__cxa_throw*", "__cxa_rethrow", "__cxa_bad_*",
		"__cxa_call_*", "__clang_call_terminate", "_ZSt9terminatev", "_ZSt*__throw_*",
		"_ZSt21__glibcxx_assert_fail*", "_ZNSt3__1*__throw_*", "__ubsan_handle_*_abort",
		"_gfortran_runtime_error*", "_gfortran_os_error*", "_gfortran_*stop_*",
		"_ZN4core9panicking*", "_ZN4core*_fail*17h*", "_ZN5alloc5alloc18handle_alloc_error*",
		"runtime.panic[A-Z]*", "runtime.goPanic*", "runtime.gopanic", "runtime.throw",
		"Py_FatalError", "_Py_FatalErrorFunc", "panic", NULL,
	};
	char __autofree *name = xstrndup(symbol, strcspn(symbol, "@"));

	return pattern_list_matches(noreturn, name) ? CALLEE_NEVER_RETURNS :
	       pattern_list_matches(vector, name) ? CALLEE_VECTOR : CALLEE_PLAIN;
}

static bool never_returns(const struct code *code, struct code_range range)
{
	struct listing __autofree listing = {};
	const struct insn *last = NULL;

	if (range.size > MAX_BYTES)
		return false;
	listing_read(&listing, code, &(struct extent){ .ranges = &range, .nr_ranges = 1 });
	array_for_each(insn, &listing) {
		if (insn->flow == FLOW_RETURN || insn->flow == FLOW_INDIRECT ||
		    (insn->is_direct && insn->flow != FLOW_CALL && !range_has(range, insn->target)))
			return false;
		if (insn->operation != OP_NOP)
			last = insn;
	}
	/* Assembly may run on into the next function. */
	return last && last->flow != FLOW_NEXT && last->flow != FLOW_BRANCH;
}

enum callee_kind callee_by_code(const struct code *code, struct code_range range)
{
	return never_returns(code, range) ? CALLEE_NEVER_RETURNS : CALLEE_PLAIN;
}

void callee_apply(struct insn *call, enum callee_kind kind)
{
	if (kind == CALLEE_NEVER_RETURNS)
		call->flow = FLOW_STOP;
	if (kind != CALLEE_VECTOR)
		return;
	call->operation = OP_ARITHMETIC;
	call->element = ELEMENT_UNKNOWN;
	call->is_packed = true;
	call->vector_bits = 128;	/* at least */
}
