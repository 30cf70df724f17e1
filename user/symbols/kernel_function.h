/* SPDX-License-Identifier: GPL-2.0 */
/* Finds the code of a sampled kernel function, of which a result file has only the name. */
#ifndef SEP_SYMBOLS_KERNEL_FUNCTION_H
#define SEP_SYMBOLS_KERNEL_FUNCTION_H

#include "symbols/function_code.h"
#include "symbols/search.h"

struct kernel_function {
	const char *name;
	const char *owner;	/* a module, "bpf", or "" for the kernel proper */
	const char *build_id;	/* of the owner; "" if it is unknown */
	const char *release;	/* of the kernel, as in "uname -r" */
	uint64_t address, size;	/* at most FUNCTION_MAX_SIZE */
	bool is_same_boot;	/* as this machine's now */
};

/*
 * Chooses among the functions that have the name. Code moves from one boot or load to the next, but
 * by whole pages. It begins as zeroes.
 */
struct namesakes {
	unsigned int rank, count;	/* of those that fit best */
};

/* Whether the one at @address is the best so far. It stands if @namesakes->count ends as 1. */
static inline bool namesakes_offer(struct namesakes *namesakes,
				   const struct kernel_function *function, uint64_t address)
{
	unsigned int rank = 1 + !((address - function->address) % 4096) +
			    (address == function->address);

	namesakes->count += rank == namesakes->rank;
	if (rank <= namesakes->rank)
		return false;
	*namesakes = (struct namesakes){ rank, 1 };
	return true;
}

/* Gives @code the bytes and labels of the running kernel. Returns NULL, or why it cannot. */
const char *kcore_read(struct function_code *code, const struct kernel_function *function);

/*
 * Gives @code its lines from the vmlinux or the module of that build and, unless it has them, its
 * bytes, labels and relocations. Returns the path that those came from, to be freed, or NULL.
 */
char *kernel_file_read(struct function_code *code, const struct kernel_function *function,
		       struct search_scope *scope);

/* The rest is between kernel_file.c and kernel_file_child.c. */

enum kernel_piece_kind {
	PIECE_BYTES,
	PIECE_PATH,		/* of the file that has the bytes */
	PIECE_LINE,
	PIECE_LABEL,
	PIECE_RELOCATION,
};

/* @size bytes follow it. A text includes its zero. */
struct kernel_piece {
	uint32_t kind, number;
	uint64_t offset, size;
};

struct kernel_file_request {
	const struct kernel_function *function;
	struct search_scope *scope;
	bool wants_bytes, wants_lines;
	bool downloads;		/* in place of a search of this machine */
};

/* Takes a struct kernel_file_request. */
void kernel_file_in_child(void *context);
/* Sends what it wants of the file @fd, which it takes over, and then no longer wants that. */
void kernel_file_parse(struct kernel_file_request *request, int fd, const char *path);

#endif
