/* SPDX-License-Identifier: GPL-2.0 */
/* The files that processes have mapped (DSOs, as perf calls them), and their rows of modules. */
#ifndef SEP_MACHINE_DSOS_H
#define SEP_MACHINE_DSOS_H

#include "base/array.h"
#include "base/htab.h"
#include "machine/host_ops.h"
#include "tb7/writer.h"
#include "uapi/sepdrv.h"

/* A file, or a kind of memory such as "[vdso]". It is not looked at until it is sampled. */
struct dso {
	struct binary_identity identity;
	enum tb7_module_kind kind;
	unsigned long references;
	int fd;				/* held, to symbolize it even if deleted, or -1 */
	struct binary_stamp stamp;	/* zeroes while it has not been found */
	char *build_id;
	unsigned int elf_machine;	/* as in its ELF header */

	ARRAY(uint32_t) modules;	/* by copy; 0 where there is no row yet */
};

struct dsos {
	struct tb7_writer *writer;
	const struct host_ops *host;	/* or NULL */
	htab_t table;

	ARRAY(struct dso *) by_module;
	unsigned int nr_held;
	int fd_limit;
};

void dsos_init(struct dsos *dsos, struct tb7_writer *writer, const struct host_ops *host);
void dsos_free(struct dsos *dsos);

/* Of the files that are mapped in @next, it also holds those that @old holds open. */
void dsos_inherit(struct dsos *next, const struct dsos *old);

/* Whether a mapping record's @path stands for anonymous memory, private or shared. */
bool dsos_is_anonymous(const char *path);

/* Takes a reference. */
struct dso *dsos_get(struct dsos *dsos, const struct sep_map *map);
void dsos_put(struct dsos *dsos, struct dso *dso);

/* A new descriptor of the file or vdso behind @mapping, or -1. */
int dsos_open(const struct dsos *dsos, const struct dso *dso, struct binary_mapping mapping);
/* Reopens the file unless it is held and unchanged. If it has changed, it will get new rows. */
void dsos_verify(struct dsos *dsos, struct dso *dso, struct binary_mapping mapping);

/* A vdso below 4 GiB is taken to be i386's. */
bool dsos_is_vdso32(const struct dso *dso);
/* The stand-in for such a vdso that is not i386's, but x32's. Takes a reference. */
struct dso *dsos_get_other_vdso(struct dsos *dsos);

/* The module row of @dso. Each address at which a process has it mapped needs another @copy. */
uint32_t dsos_module(struct dsos *dsos, struct dso *dso, size_t copy,
		     struct binary_mapping mapping);

/* The descriptor held for a module's file or vdso, or -1. The file may have been written since. */
int dsos_held(const struct dsos *dsos, uint32_t module);

#endif
