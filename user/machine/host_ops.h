/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the recorder may ask of the machine that its records come from, while that runs. It
 * reads nothing of this machine by itself. Records from a file come without these operations,
 * and may have a struct recording_ops instead.
 */
#ifndef SEP_MACHINE_HOST_OPS_H
#define SEP_MACHINE_HOST_OPS_H

#include "symbols/kmodules.h"
#include "symbols/mapped_path.h"
#include "sys/job.h"

/* Memory that holds a copy of a file's code, where the file had been mapped. */
struct moved_text {
	struct binary_identity file;
	uint64_t start, end;
	uint64_t bias;		/* an address less its offset in the file */
};

typedef void moved_text_fn(void *context, const struct moved_text *text);

struct host_ops {
	/* The time, by the clock of the records. */
	uint64_t (*now)(void);
	bool (*task_exists)(uint32_t tid);
	/* NULL if it is not known. */
	const char *(*cgroup_path)(uint64_t id);
	/* As job_rank_of(). May be NULL. */
	struct job_rank (*rank_of)(pid_t pid, bool patient);

	/* These give a new descriptor, or -1. */
	int (*open_mapped)(const struct binary_identity *identity,
			   const struct binary_mapping *mapping);
	int (*open_vdso)(bool is_32bit);
	/* Only descriptors below this may be kept open. */
	int (*fd_limit)(void);

	/* As the process is now. */
	void (*list_moved_text)(uint32_t pid, moved_text_fn *visit, void *context);

	/* As in symbols/kmodules.h. */
	void (*read_modules)(struct kernel_modules *modules);
	uint64_t (*module_identity)(const char *name);
	void (*module_build_id)(const char *name, char text[BUILD_ID_SIZE]);
	void (*list_module_symbols)(void (*visit)(void *context, const struct symbol *symbol),
				    void *context);

	/* Those whose files and processes can be read: see runtime/runtime.h. May be NULL. */
	const struct runtime_ops *const *runtimes;
};

struct tb7_writer;

/* What the reader of a file of records knows about the machine that made them. */
struct recording_ops {
	/*
	 * A new descriptor of the file or vdso that its records call @identity, or -1. It then
	 * sets @build_id, if it knows that.
	 */
	int (*open)(void *context, const struct binary_identity *identity,
		    char build_id[BUILD_ID_SIZE]);
	/* The row of the kernel module at @address, which it adds to @writer if it is new; or 0. */
	uint32_t (*kernel_module)(void *context, struct tb7_writer *writer, uint64_t address);
	/* NULL if it is not known. */
	const char *(*cgroup_path)(void *context, uint64_t id);
	void *context;
};

#endif
