// SPDX-License-Identifier: GPL-2.0
#include <linux/filter.h>
#include <linux/ktime.h>
#include <linux/module.h>
#include <linux/perf_event.h>

#include "kernel_code.h"

struct change {
	u16 flags;
	unsigned long start;
	unsigned long length;
	const char *name;
};

static bool compose(struct sep_collection *col, void *buffer, void *data)
{
	const struct change *change = data;
	size_t length = strnlen(change->name, KSYM_NAME_LEN), padded = ALIGN(length + 1, 8);
	struct sep_code *record = buffer;

	record->head = (struct sep_record){
		.type = SEP_RECORD_CODE,
		.flags = change->flags,
		.size = sizeof(*record) + padded,
		.time = ktime_get_mono_fast_ns(),
	};
	record->start = change->start;
	record->length = change->length;
	memcpy(record->name, change->name, length);
	memset(record->name + length, 0, padded - length);
	return true;
}

static int on_module(struct notifier_block *block, unsigned long state, void *data)
{
	struct sep_collection *col =
		container_of(block, struct sep_kernel_code, modules)->collection;
	const struct module *module = data;
	struct change change = {
		.flags = SEP_CODE_MODULE | (state == MODULE_STATE_GOING ? SEP_CODE_GONE : 0),
		.name = module->name,
	};

	if (state != MODULE_STATE_COMING && state != MODULE_STATE_GOING)
		return NOTIFY_DONE;
	sep_collection_emit(col, compose, &change);
	/* Wake the reader now: a module's symbols can be looked up only while it is loaded. */
	WRITE_ONCE(col->urgent, true);
	wake_up_interruptible(&col->readers);
	return NOTIFY_OK;
}

static void record_function(struct sep_collection *col, const struct bpf_prog *code,
			    const char *name, u16 flags)
{
	struct change change = { flags, (unsigned long)code->bpf_func, code->jited_len,
				 name[0] ? name : "bpf_prog" };

	if (code->jited)
		sep_collection_emit(col, compose, &change);
}

/* No tracepoint reports BPF programs, so we probe the call that reports them to perf. */
static int on_perf_event_bpf_event(struct kprobe *probe, struct pt_regs *regs)
{
	struct sep_collection *col =
		container_of(probe, struct sep_kernel_code, programs)->collection;
	const struct bpf_prog *program = (void *)regs_get_kernel_argument(regs, 0);
	const struct bpf_prog_aux *aux = program->aux;
	u32 type = regs_get_kernel_argument(regs, 1), i;
	u16 flags = type == PERF_BPF_EVENT_PROG_UNLOAD ? SEP_CODE_GONE : 0;

	if (type != PERF_BPF_EVENT_PROG_LOAD && type != PERF_BPF_EVENT_PROG_UNLOAD)
		return 0;
	/* Of a program with several functions, the first has the program's name. */
	record_function(col, aux->func_cnt ? aux->func[0] : program, aux->ksym.name, flags);
	for (i = 1; i < aux->func_cnt; i++)
		record_function(col, aux->func[i], aux->func[i]->aux->ksym.name, flags);
	return 0;
}

void sep_kernel_code_watch(struct sep_kernel_code *code)
{
	code->modules.notifier_call = on_module;
	register_module_notifier(&code->modules);
	code->programs.symbol_name = "perf_event_bpf_event";
	code->programs.pre_handler = on_perf_event_bpf_event;
	code->watching_programs = IS_ENABLED(CONFIG_BPF_JIT) && !register_kprobe(&code->programs);
}

void sep_kernel_code_unwatch(struct sep_kernel_code *code)
{
	if (code->watching_programs)
		unregister_kprobe(&code->programs);
	unregister_module_notifier(&code->modules);
}
