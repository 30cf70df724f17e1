/* SPDX-License-Identifier: GPL-2.0 */
/* An instruction, as far as the analysis of loops needs it. */
#ifndef SEP_LOOPS_INSN_H
#define SEP_LOOPS_INSN_H

#include "base/bytes.h"

#define INSN_MAX_SIZE 15

/* The registers have one numbering, so that a set of them is a word. */
enum {
	REG_STACK	= 4,
	REG_FRAME	= 5,
	NR_GENERAL_REGS	= 16,
	REG_VECTOR	= 16,
	REG_MASK	= 48,
	REG_FLAGS	= 56,
	NR_REGS,
	REG_NONE	= NR_REGS,
};

#define REG_BIT(reg)	(UINT64_C(1) << (reg))
#define GENERAL_REGS	(REG_BIT(NR_GENERAL_REGS) - 1)
#define VECTOR_REGS	(REG_BIT(REG_MASK) - REG_BIT(REG_VECTOR))

#define for_each_reg(reg, set)								\
	for (uint64_t left_ = (set), reg;						\
	     left_ && ((reg) = (uint64_t)__builtin_ctzll(left_), true); left_ &= left_ - 1)

enum flow {
	FLOW_NEXT,
	FLOW_CALL,
	FLOW_BRANCH,	/* to its target, or the next instruction */
	FLOW_JUMP,
	FLOW_INDIRECT,
	FLOW_RETURN,
	FLOW_STOP,	/* a trap, or a call that does not return */
};

enum operation {
	OP_OTHER,
	OP_NOP,
	OP_POP,		/* gives up a part of the frame */
	OP_MOVE,
	OP_SPREAD,	/* fills a vector from less: a broadcast, or a widening */
	OP_SHUFFLE,
	OP_EXTRACT,
	OP_GATHER,
	OP_SCATTER,
	OP_SELECT,
	OP_COMPARE,
	OP_CONVERT,
	OP_LOGIC,	/* this and the rest are arithmetic */
	OP_ADD,
	OP_MULTIPLY,
	OP_MULTIPLY_ADD,
	OP_EXTREME,	/* a minimum or a maximum */
	OP_DIVIDE,
	OP_ROOT,
	OP_ARITHMETIC,
};

/* Each includes those before it. */
enum isa {
	ISA_BASE,
	ISA_X87,
	ISA_MMX,
	ISA_SSE,
	ISA_SSE2,
	ISA_SSE3,
	ISA_SSSE3,
	ISA_SSE4,
	ISA_AVX,
	ISA_AVX2,
	ISA_AVX512,
	ISA_AMX,
	NR_ISAS,
};

enum element {
	ELEMENT_UNKNOWN,
	ELEMENT_INT8,
	ELEMENT_INT16,
	ELEMENT_INT32,
	ELEMENT_INT64,
	ELEMENT_FLOAT16,
	ELEMENT_FLOAT32,
	ELEMENT_FLOAT64,
	ELEMENT_FLOAT80,
	NR_ELEMENTS,
};

/* The sum of two registers, each times a factor, and a constant. */
struct linear {
	int64_t constant;
	int32_t factors[2];
	uint8_t regs[2];	/* or REG_NONE */
};

struct insn {
	uint64_t address;
	uint64_t target;	/* of a direct call or jump */
	uint64_t reads, writes;	/* registers; those of an address are not among them */
	struct linear place;	/* the address of its operand in memory */
	struct linear sum;	/* if @is_sum, what @result becomes, */
	int8_t loaded_factor;	/* with that operand added so many times */
				/* A comparison with a constant has that in @sum. */
	uint8_t result;		/* the register that it is for, or REG_NONE */
	uint8_t addend;		/* of OP_MULTIPLY_ADD, if that is a register */
	uint8_t size, flow, operation, isa, element;
	uint16_t memory_bits;	/* 0 unless it has a @place */
	uint16_t vector_bits;	/* of its widest vector register, or 0 */
	bool is_packed:1;	/* it works on all the elements of that */
	bool is_sum:1, is_direct:1, is_atomic:1, is_masked:1;
	bool loads:1, stores:1;
};

struct decoder;

struct decoder *decoder_new(bool is_32_bit);
/* What is no instruction becomes a trap of one byte. */
void decoder_decode(struct decoder *decoder, struct bytes bytes, uint64_t address,
		    struct insn *insn);

const char *isa_name(enum isa isa);
/* The width of its widest vectors, or 0. */
unsigned int isa_vector_bits(enum isa isa);

static inline const char *element_name(enum element element)
{
	static const char *const names[NR_ELEMENTS] = {
		"", "int8", "int16", "int32", "int64", "float16", "float32", "float64", "float80",
	};

	return names[element];
}

static inline unsigned int element_bits(enum element element)
{
	static const uint8_t bits[NR_ELEMENTS] = { 0, 8, 16, 32, 64, 16, 32, 64, 80 };

	return bits[element];
}

static inline bool element_is_float(enum element element)
{
	return element >= ELEMENT_FLOAT16;
}

static inline enum element element_of_integer(unsigned int bits)
{
	return bits == 8 ? ELEMENT_INT8 : bits == 16 ? ELEMENT_INT16 : bits == 32 ? ELEMENT_INT32 :
	       bits == 64 ? ELEMENT_INT64 : ELEMENT_UNKNOWN;
}

static inline uint64_t insn_end(const struct insn *insn)
{
	return insn->address + insn->size;
}

static inline bool insn_is_arithmetic(const struct insn *insn)
{
	return insn->operation >= OP_LOGIC;
}

static inline uint64_t linear_regs(const struct linear *linear)
{
	return (REG_BIT(linear->regs[0]) | REG_BIT(linear->regs[1])) & ~REG_BIT(REG_NONE);
}

#endif
