/* SPDX-License-Identifier: GPL-2.0 */
/* The fuzz targets, and what they share. docs/fuzzing.md says what each one takes. */
#ifndef SELFTESTS_FUZZ_FUZZ_H
#define SELFTESTS_FUZZ_FUZZ_H

#include <assert.h>

#include "base/array.h"
#include "base/bytes.h"
#include "runtime/kept_code.h"

/* True if the parser accepted the input, as it must each seed. */
typedef bool fuzz_fn(struct bytes input);

fuzz_fn fuzz_tb7, fuzz_reports, fuzz_perfmap, fuzz_jitdump, fuzz_elf, fuzz_golang, fuzz_kallsyms,
	fuzz_findings, fuzz_unwind, fuzz_events, fuzz_options, fuzz_client, fuzz_server,
	fuzz_control, fuzz_itt, fuzz_cpython, fuzz_hotspot, fuzz_v8, fuzz_perfdata, fuzz_vmlinux,
	fuzz_loops, fuzz_remarks, fuzz_ranks, fuzz_sleeper;

/* Takes the target from --target=NAME. */
int LLVMFuzzerInitialize(int *argc, char ***argv);
bool fuzz_one(struct bytes input);

/* A file in memory that holds @contents, to be closed. */
int fuzz_file(struct bytes contents);

/* Takes a text up to the byte @end, which is passed over. To be freed. */
char *fuzz_text(struct bytes *input, char end);

/* Takes a line of words with tabs between them, as the arguments of "sep". For freeargv(). */
char **fuzz_words(struct bytes *input);

/* Aborts if @text, which comes from the input, could drive a terminal. */
void fuzz_check_printable(const char *text, size_t size);

/* Takes over a runtime's copy of a function. */
static inline void fuzz_check_copy(struct code_copy copy)
{
	assert(!copy.bytes || copy.size <= FUNCTION_MAX_SIZE);
	free(copy.bytes);
}

/* What the stand-ins in fence.c hand out. */
extern struct bytes fuzz_sandbox_output;
extern int fuzz_mapped_fd;

#endif
