/* SPDX-License-Identifier: GPL-2.0 */
/* The files that processes have mapped (DSOs, as perf calls them), and their rows of modules. */
#ifndef SEP_MACHINE_DSOS_H
#define SEP_MACHINE_DSOS_H

#include "base/array.h"
#include "base/htab.h"
#include "machine/host_ops.h"
#include "symbols/binary_copy.h"
#include "tb7/writer.h"
#include "uapi/sepdrv.h"

/* A flag that only user space sets on a struct sep_map: it is from a snapshot, and is not new. */
#define MAP_EXISTING	(1U << 15)

/* With a struct recording_ops: memory that has a perf map. Its inode tells whose it is. */
#define JIT_PATH	"[jit]"

/* A file, a member of an archive, or a kind of memory such as "[vdso]". */
struct dso {
	struct binary_identity identity;
	enum tb7_module_kind kind;
	bool may_hold_moved_text;
	uint8_t flags;			/* for its rows of modules */
	unsigned long references;

	int fd;				/* held, to symbolize it even if deleted, or -1 */
	int copy;			/* of its contents, in case it is written over, or -1 */
	struct binary_stamp file_stamp;	/* zeroes while it has not been found */
	struct binary_stamp stamp;	/* of the copy if there is one, or else the same */
	char *build_id;
	unsigned int elf_machine;	/* as in its ELF header */
	uint64_t loaded_size;		/* as in its struct elf_layout */
	unsigned int nr_failures;	/* in a row, to open it when it was mapped */
	bool is_sampled;
	bool awaits_copy;
	bool was_swept;			/* it has been held since the last sweep */

	ARRAY(uint32_t) modules;	/* by placement; 0 where there is no row yet */

	struct dso *archive;		/* that it is a member of, or NULL */
	uint64_t archive_offset;
	unsigned int archive_pages;	/* that may still be searched for members in vain */

	ARRAY(struct dso *) members;
};

struct dsos {
	struct tb7_writer *writer;
	const struct host_ops *host;	/* or NULL */
	const struct recording_ops *recording;	/* likewise */
	htab_t table;

	ARRAY(struct dso *) unlisted;	/* members of archives, and files' former contents */
	ARRAY(struct dso *) by_module;
	unsigned int nr_held;
	int fd_limit;
	int open_credit;		/* what is left of OPEN_CREDIT until the next flush */

	uint64_t copied_size;
	uint64_t copy_credit;		/* bytes that may be copied before the next flush */
	struct dso *copying;		/* the one that @partial is of, or NULL */
	struct partial_copy partial;

	ARRAY(struct dso *) to_copy;	/* sampled files that were not copied when mapped */
};

void dsos_init(struct dsos *dsos, struct tb7_writer *writer, const struct host_ops *host);
void dsos_set_recording(struct dsos *dsos, const struct recording_ops *recording);
void dsos_free(struct dsos *dsos);

/* Of the files that are mapped in @next, it also holds those that @old holds open. */
void dsos_inherit(struct dsos *next, const struct dsos *old);

/* Whether a mapping record's @path stands for anonymous memory, private or shared. */
bool dsos_is_anonymous(const char *path);

/* Whether it stands for memory that a program may have moved its code to. */
bool dsos_may_hold_moved_text(const char *path);

/* These two take a reference. */
struct dso *dsos_get(struct dsos *dsos, const struct sep_map *map);
struct dso *dsos_get_file(struct dsos *dsos, const struct binary_identity *identity);
void dsos_put(struct dsos *dsos, struct dso *dso);

/* A new descriptor of the file or vdso behind @mapping, or -1. */
int dsos_open(const struct dsos *dsos, const struct dso *dso, struct binary_mapping mapping);
/* Reopens the file unless it is held and unchanged. If it has changed, it will get new rows. */
void dsos_verify(struct dsos *dsos, struct dso *dso, struct binary_mapping mapping);

/*
 * @map maps @dso as code. A program may be removed as soon as it has run, so this opens the file
 * before it is known to have samples.
 */
void dsos_note_mapping(struct dsos *dsos, struct dso *dso, const struct sep_map *map,
		       uint64_t wall_time);
/* Goes on with the copies that were put off. The recorder calls it at each flush. */
void dsos_flush(struct dsos *dsos);
/* Closes needless copies, and files that were held at the last call and still have no samples. */
void dsos_sweep(struct dsos *dsos);

/*
 * Comes before a mapping of the file @dso from @offset on is given a row. Returns @dso, or the
 * member of it that is there.
 */
struct dso *dsos_resolve(struct dsos *dsos, struct dso *dso, uint64_t offset,
			 struct binary_mapping mapping);

/* A vdso below 4 GiB is taken to be i386's. */
bool dsos_is_vdso32(const struct dso *dso);
/* The stand-in for such a vdso that is not i386's, but x32's. Takes a reference. */
struct dso *dsos_get_other_vdso(struct dsos *dsos);

/* The module row of @dso. Each address at which a process has it mapped is a @placement. */
uint32_t dsos_module(struct dsos *dsos, struct dso *dso, size_t placement,
		     struct binary_mapping mapping);

/* A descriptor of a module's file or vdso, or of a copy; or -1. A file may have changed since. */
int dsos_held(const struct dsos *dsos, uint32_t module);

#endif
