/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The instructions of generated functions, which are gone when a report wants them. Each is copied
 * at its first sample, and goes into the file once it has enough samples to be worth its size.
 */
#ifndef SEP_RUNTIME_KEPT_CODE_H
#define SEP_RUNTIME_KEPT_CODE_H

#include "runtime/jit_code.h"
#include "symbols/function_code.h"
#include "tb7/writer.h"

/* It begins as zeroes but for @writer. */
struct code_keeper {
	struct tb7_writer *writer;
	size_t held, written;		/* bytes */
};

struct code_copy {
	uint64_t address;
	size_t size;
	uint8_t *bytes;			/* from malloc(); NULL if there is no copy */
};

/* It begins as zeroes. */
struct kept_code {
	struct code_copy copy;		/* its bytes are freed once they are written */
	const struct jit_code *announced;	/* optional: gives it lines */
	uint64_t samples;
	unsigned int attempts;		/* to copy it */
	uint32_t row;

	ARRAY(struct kept_place { uint32_t location; uint64_t address; }) places;
};

/* Not for -top, which has no file. */
static inline bool keeper_is_on(const struct code_keeper *keeper)
{
	return !tb7_writer_is_sink(keeper->writer);
}

/* If so, the caller is to try for a copy, and to pass on whatever it gets. */
bool kept_code_wants_copy(const struct code_keeper *keeper, const struct kept_code *code);
void kept_code_take_copy(struct code_keeper *keeper, struct kept_code *code, struct code_copy copy);

/* Says that @location is the code's byte at @address, or that it is not after all. */
void kept_code_place(struct code_keeper *keeper, struct kept_code *code, uint32_t location,
		     uint64_t address);
void kept_code_unplace(struct code_keeper *keeper, struct kept_code *code, uint32_t location);

/* Whether it has a copy and the samples for it, and is not yet written. */
bool kept_code_is_due(const struct code_keeper *keeper, const struct kept_code *code);
void kept_code_write(struct code_keeper *keeper, struct kept_code *code);
/* The copy may not be what ran. It is taken back for good. */
void kept_code_withdraw(struct code_keeper *keeper, struct kept_code *code);
void kept_code_free(struct code_keeper *keeper, struct kept_code *code);

#endif
