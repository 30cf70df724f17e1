/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The collector's half of reading a runtime from outside. It gives the runtime's walker, in
 * kernel/walk/, a layout, and turns that walker's frames into names and lines.
 *
 * The file and the memory are hostile. By the time that a frame comes here, what it points to may
 * have died and given its address to something else: a name must fit the frame's check.
 */
#ifndef SEP_RUNTIME_SCRIPT_H
#define SEP_RUNTIME_SCRIPT_H

#include "base/array.h"
#include "runtime/kept_code.h"
#include "symbols/exports.h"
#include "sys/process_memory.h"
#include "uapi/sepdrv.h"

#define SCRIPT_MAX_INLINED	64		/* functions in one frame */
#define SCRIPT_MAX_TEXT		4096		/* bytes of a name or a path; the rest is cut */
#define SCRIPT_MAX_CACHE	(64U << 20)	/* bytes for one process; it is then emptied */

struct script_function {
	const char *name;	/* qualified; NULL if it is not known */
	const char *module;	/* the script's path, or a class's jar or package */
	const char *file;	/* of the source, or NULL */
	uint32_t first_line;	/* tells apart functions of one name; or 0 */
	uint32_t line;		/* or 0 */
};

/* It begins as zeroes. Its texts need last only until the runtime's next call. */
struct script_names {
	/* The frame's own address is in the functions' machine code, and not in the runtime's. */
	bool is_compiled;
	const char *stub;	/* otherwise, the name of the runtime's code if it has no file */
	size_t count;
	struct script_function functions[SCRIPT_MAX_INLINED];	/* from the innermost */
};

/* A process that has mapped the runtime's file. */
struct script_target {
	const struct exports *exports;
	uint64_t bias;		/* add it to an export's address */
	const char *path;
	struct process_memory *memory;
};

/* A frame that the walker or the unwinder has found on the stack. */
struct native_frame {
	uint64_t address, sp;
};

struct script_ops {
	const char *name;		/* for notices: "Python" */
	const char *module;		/* of its stubs and unnamed functions: "[python]" */
	enum sep_runtime runtime;
	const char *const *files;	/* patterns for its own files' names, ending in NULL */

	/* Whether this file has the runtime, of whatever version. Most files are asked. */
	bool (*recognize)(const struct exports *exports);
	/*
	 * Fills @layout, which is zeroed, and returns the state for the other operations. Processes
	 * that have the file at one address can share both, so neither holds an address on a heap.
	 *
	 * On failure it sets *@reason, to be freed, to a phrase such as "sep does not know Python
	 * 3.8". If it sets none, the runtime has not started yet, and this is called again soon.
	 */
	void *(*open)(const struct script_target *target, void *layout, char **reason);
	void (*close)(void *state);
	/* Optional: each mapping of code, before and after open(). True if it changed @layout. */
	bool (*note_code)(void *state, uint64_t start, uint64_t end, bool is_generated,
			  void *layout);

	/*
	 * False if the frame cannot be named for sure. *@cache is NULL at first, and is one
	 * process's. A success is remembered by all of @frame but its IP and SP.
	 *
	 * The walker wakes the collector for each new @object and @check, and the process may exit
	 * at any time after that. So the first call should cache what later positions will need.
	 */
	bool (*describe)(void *state, void **cache, struct process_memory *memory,
			 const struct sep_script_frame *frame, struct script_names *names);
	void (*free_cache)(void *cache);

	/*
	 * Optional, both or none: whether the frame's IP is in a compiled function, in which
	 * @position is an offset; and that function's instructions, if they are still there. The
	 * second comes after a describe() of the frame.
	 */
	bool (*has_code)(const struct sep_script_frame *frame);
	struct code_copy (*copy_code)(void *state, void *cache, struct process_memory *memory,
				      const struct sep_script_frame *frame);

	/* Optional, for frames on the heap: sets each @sp that is 0 to that of its evaluator. */
	void (*place)(void *state, struct sep_script_frame *frames, size_t count,
		      const struct native_frame *natives, size_t nr_natives);
};

#endif
