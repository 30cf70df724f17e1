// SPDX-License-Identifier: GPL-2.0
#include "runtime/runtime.h"

extern const struct runtime_ops cpython_runtime, nodejs_runtime, hotspot_runtime, jit_runtime;

const struct runtime_ops *const runtime_table[] = {
	&cpython_runtime,
	&nodejs_runtime,
	&hotspot_runtime,
	&jit_runtime,	/* last, for whatever code the others do not locate */
	NULL
};

struct open_runtime {
	const struct runtime_ops *ops;
	void *state;
};

struct runtimes {
	const struct runtime_ops *const *table;
	size_t nr_rows;
	struct machine *machine;

	ARRAY(struct open_runtime) open;
};

struct runtimes *runtimes_open(const struct runtime_ops *const *table, struct tb7_writer *writer,
			       struct machine *machine)
{
	struct runtimes runtimes = { .table = table, .machine = machine };

	for (; table && table[runtimes.nr_rows]; runtimes.nr_rows++) {
		const struct runtime_ops *ops = table[runtimes.nr_rows];

		if (ops->open)
			*array_push(&runtimes.open) =
				(struct open_runtime){ ops, ops->open(writer, machine) };
	}
	return xmemdup(&runtimes, sizeof(runtimes), sizeof(runtimes));
}

void runtimes_free(struct runtimes *runtimes)
{
	array_for_each(runtime, &runtimes->open)
		runtime->ops->free(runtime->state);
	free(runtimes->open.items);
	free(runtimes);
}

const struct runtime_ops *runtimes_row(const struct runtimes *runtimes, size_t index)
{
	return index < runtimes->nr_rows ? runtimes->table[index] : NULL;
}

void runtimes_note(struct runtimes *runtimes, const struct sep_record *record)
{
	array_for_each(runtime, &runtimes->open)
		runtime->ops->note(runtime->state, record);
}

void runtimes_flush(struct runtimes *runtimes, bool last)
{
	array_for_each(runtime, &runtimes->open)
		runtime->ops->flush(runtime->state, last);
}

uint32_t runtimes_locate(struct runtimes *runtimes, struct process *process,
			 struct mapping *mapping, uint64_t address, uint64_t time)
{
	array_for_each(runtime, &runtimes->open) {
		uint32_t row = runtime->ops->locate(runtime->state, process, mapping, address,
						    time);

		if (row)
			return row;
	}
	if (!mapping->module)
		maps_add_rows(&process->maps, &runtimes->machine->dsos, mapping, process->pid,
			      process->row);
	return 0;
}
