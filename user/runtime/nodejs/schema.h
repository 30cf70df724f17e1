/* SPDX-License-Identifier: GPL-2.0 */
/* Where one build of V8 keeps things: from its v8dbg_* constants, and from a table of versions. */
#ifndef SEP_RUNTIME_NODEJS_SCHEMA_H
#define SEP_RUNTIME_NODEJS_SCHEMA_H

#include "symbols/exports.h"
#include "walk/x86_v8_layout.h"

#define V8_VERSION(part)	"_ZN2v88internal7Version" part "_E"

/* These are the same in each version. */
#define V8_ELEMENTS		16	/* of an array of words or of bytes */
#define V8_ELEMENT(index)	(V8_ELEMENTS + sizeof(uint64_t) * (index))
#define V8_SCRIPT_SOURCE	8
#define V8_SCRIPT_NAME		16
#define V8_SCRIPT_LINE_OFFSET	24
#define V8_SCRIPT_FUNCTIONS	88
#define V8_INTERPRETER_BYTECODE	8	/* of an InterpreterData */

enum v8_scope_format {
	V8_SCOPE_PLAIN,
	V8_SCOPE_EARLY_COUNT,		/* a module's count of variables comes before the locals */
	V8_SCOPE_EARLY_POSITIONS,	/* so do the positions, and the flags are no Smi */
};

struct v8_schema {
	struct sep_v8_layout layout;	/* without addresses */
	unsigned int major, minor;
	enum v8_scope_format scope_format;
	struct {
		uint16_t scope, interpreter_data;
		uint16_t bytes;		/* of a table of positions */
	} type;
	uint16_t shared_scope, script_url, bytecode_positions, code_positions;
	uint16_t deopt_literals, deopt_inlinings;
	uint16_t maglev;		/* that kind of code, if x86_maglev.c can read it */
	struct bytes bytecodes;		/* see bytecodes.h */
};

bool v8_is_in(const struct exports *exports);
/* Returns NULL, or else why that V8 cannot be read, to be freed. */
char *v8_schema_read(struct v8_schema *schema, const struct exports *exports);

#endif
