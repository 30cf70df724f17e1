// SPDX-License-Identifier: GPL-2.0
/*
 * Zydis's categories follow the extensions, and its element types the encodings: to it, movsd and
 * pand are of integers. The names are more regular than either.
 */
#include "loops/x86_mnemonics.h"

#include "base/patterns.h"

/* In these tables the first row that matches counts. A row has patterns, between spaces. */
struct rule {
	uint8_t value;
	const char *patterns;
};

static const struct rule general_operations[] = {
	{ OP_NOP, "nop endbr* fnop" },
	{ OP_POP, "pop leave" },
	{ OP_MOVE, "mov* cdqe cwde cbw xchg fld* fst fstp fxch kmov* lods? stos?" },
	{ OP_SELECT, "cmov* fcmov* set*" },
	{ OP_COMPARE, "cmp cmps? scas? test bt fcom* fucom* kortest* ktest*" },
	{ OP_CONVERT, "fild fist*" },
	{ OP_LOGIC, "and andn or xor not" },
	{ OP_ADD, "add sub inc dec fadd* fsub* fiadd fisub*" },
	{ OP_MULTIPLY, "mul mulx imul fmul* fimul" },
	{ OP_MULTIPLY_ADD, "tdp*" },
	{ OP_DIVIDE, "div idiv fdiv* fidiv* fprem*" },
	{ OP_ROOT, "fsqrt" },
	{ OP_ARITHMETIC, "lea neg adc adcx adox sbb xadd sh[lr]* sar* ro[lr]* rc[lr] bs[fr]" },
	{ OP_ARITHMETIC, "bswap bt[crs] popcnt [lt]zcnt bls* bextr bzhi pdep pext crc32" },
	{ OP_ARITHMETIC, "fabs fchs fsin* fcos fp*tan f2xm1 fyl2x* frndint fscale" },
	{ OP_OTHER, "*" },
};

/* Without the "v" of AVX. */
static const struct rule vector_operations[] = {
	{ OP_NOP, "gatherpf* scatterpf*" },
	{ OP_GATHER, "*gather*" },
	{ OP_SCATTER, "*scatter*" },
	{ OP_DIVIDE, "div*" },
	{ OP_ROOT, "sqrt*" },
	{ OP_MULTIPLY_ADD, "fm* fnm* fcm* pdp* dpbf* pmadd52*" },
	{ OP_ADD, "add* sub* padd* psub*" },
	{ OP_MULTIPLY, "mul* pmul* pmadd*" },
	{ OP_EXTREME, "min* max* pmin* pmax*" },
	{ OP_LOGIC, "and* or* xor* pand* por* pxor* pternlog*" },
	{ OP_COMPARE, "cmp* pcmp* comi* ucomi* ptest* test* fpclass*" },
	{ OP_CONVERT, "cvt*" },
	{ OP_SELECT, "*blendv* *blendm*" },
	{ OP_SPREAD, "*broadcast* movddup pmov[sz]x* pmovm2*" },
	{ OP_EXTRACT, "*extr* *movmsk* pmov?2m" },
	{ OP_SHUFFLE, "*shuf* *unpck* *perm* insert* pinsr* pack* *align* *blend* pmov*" },
	{ OP_SHUFFLE, "movh* movlhps movs[hl]dup ps[lr]ldq *compress* *expand*" },
	{ OP_MOVE, "mov* lddqu *maskmov*" },
	{ OP_ARITHMETIC, "*" },
};

/* A compiler moves and masks any type with the instructions for floats, which are the shortest. */
static const struct rule vector_elements[] = {
	{ ELEMENT_UNKNOWN, "mov[aulh]ps movntps movdq* movntdq* lddqu mov[dqw] *128 *[fi]??x?" },
	{ ELEMENT_UNKNOWN, "andps andnps orps xorps pand* por* pxor* pternlog* ps[lr]ldq" },
	{ ELEMENT_FLOAT64, "cvt*[ps]d*" },
	{ ELEMENT_FLOAT32, "cvt*[ps]s*" },
	{ ELEMENT_FLOAT16, "cvt*[ps]h*" },
	{ ELEMENT_INT8, "pcmp?str? psadbw pmaddubsw pdpbus* aes* gf2p8*" },
	{ ELEMENT_INT16, "pmaddwd pdpwss*" },
	{ ELEMENT_INT32, "pmuldq pmuludq sha*" },
	{ ELEMENT_INT8, "p*b" },
	{ ELEMENT_INT16, "p*w" },
	{ ELEMENT_FLOAT32, "perm*ps" },
	{ ELEMENT_FLOAT64, "perm*pd" },
	{ ELEMENT_INT32, "p*d" },
	{ ELEMENT_INT64, "p*q" },
	{ ELEMENT_FLOAT64, "*[ps]d" },
	{ ELEMENT_FLOAT32, "*[ps]s" },
	{ ELEMENT_FLOAT16, "*[ps]h" },
	{ ELEMENT_UNKNOWN, "*" },
};

static const struct rule scalar_names[] = {
	{ false, "p* broadcast*" },
	{ true, "*s[sdh] cvt*s[sdh]2* mov[dqw] movlp[sd]" },
	{ false, "*" },
};

static uint8_t look_up(const struct rule *rule, const char *name)
{
	while (!patterns_match(rule->patterns, name))
		rule++;
	return rule->value;
}

struct mnemonic mnemonic_describe(const char *name, bool is_vector)
{
	if (!is_vector)
		return (struct mnemonic){ look_up(general_operations, name), .is_known = true };
	name += name[0] == 'v';
	return (struct mnemonic){
		.operation = look_up(vector_operations, name),
		.element = look_up(vector_elements, name),
		.is_scalar = look_up(scalar_names, name),
		.is_known = true,
	};
}

const char *isa_name(enum isa isa)
{
	static const char *const names[NR_ISAS] = {
		"x86", "x87", "MMX", "SSE", "SSE2", "SSE3", "SSSE3", "SSE4", "AVX", "AVX2",
		"AVX-512", "AMX",
	};

	return names[isa];
}

unsigned int isa_vector_bits(enum isa isa)
{
	return isa >= ISA_AVX512 ? 512 : isa >= ISA_AVX ? 256 : isa >= ISA_SSE ? 128 :
	       isa == ISA_MMX ? 64 : 0;
}
