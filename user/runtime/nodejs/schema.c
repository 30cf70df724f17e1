// SPDX-License-Identifier: GPL-2.0
#include "runtime/nodejs/schema.h"

#include "runtime/nodejs/bytecodes.h"

/*
 * What the constants lack in some release of each version. In 10.2 the isolate's @self, @thread_id
 * and @exit_fp are from the start of its ThreadLocalTop, whose place depends on the build.
 */
static const struct v8_schema versions[] = {
	{
		.major = 10, .minor = 2,	/* Node.js 18 */
		.layout = {
			.isolate = { .self = 0, .thread_id = 16, .exit_fp = 112,
				     .first_builtin = 64, .fast_call_fp = 256,
				     .fast_call_ip = 264, .scripts = 6376 },
			.code = { .header = 128, .size = 40, .flags = 48, .data = 16,
				  .baseline = 11 },
			.deopt = { .id = V8_ELEMENT(5), .shared = V8_ELEMENT(6) },
			.shared = { .script = 32, .literal_id = 52 },
		},
		.scope_format = V8_SCOPE_PLAIN,
		.shared_scope = 16, .script_url = 104, .bytecode_positions = 32,
		.code_positions = 24, .deopt_literals = V8_ELEMENT(2),
		.deopt_inlinings = V8_ELEMENT(7),
		.bytecodes = { bytecodes_10_2, sizeof(bytecodes_10_2) },
	}, {
		.major = 11, .minor = 3,	/* Node.js 20 */
		.layout = {
			.isolate = { .self = 272, .thread_id = 288, .exit_fp = 384,
				     .first_builtin = 72, .fast_call_fp = 232,
				     .fast_call_ip = 240, .scripts = 6944 },
			.code = { .header = 16, .owner = 8, .start = 40, .size = 56, .flags = 48,
				  .data = 16, .baseline = 11 },
			.deopt = { .id = V8_ELEMENT(5), .shared = V8_ELEMENT(6) },
			.shared = { .script = 32, .literal_id = 52 },
		},
		.scope_format = V8_SCOPE_PLAIN,
		.shared_scope = 16, .script_url = 112, .bytecode_positions = 32,
		.code_positions = 24, .deopt_literals = V8_ELEMENT(2),
		.deopt_inlinings = V8_ELEMENT(7),
		.bytecodes = { bytecodes_11_3, sizeof(bytecodes_11_3) },
	}, {
		.major = 12, .minor = 4,	/* Node.js 22 */
		.layout = {
			.isolate = { .self = 368, .thread_id = 376, .exit_fp = 272,
				     .first_builtin = 80, .fast_call_fp = 240,
				     .fast_call_ip = 248, .scripts = 7280 },
			.code = { .header = 32, .owner = 8, .start = 40, .size = 52, .flags = 48,
				  .data = 8, .baseline = 10 },
			.deopt = { .id = V8_ELEMENT(5), .shared = V8_ELEMENT(6) },
			.shared = { .script = 32, .literal_id = 52 },
		},
		.scope_format = V8_SCOPE_EARLY_COUNT,
		.shared_scope = 16, .script_url = 112, .bytecode_positions = 24,
		.code_positions = 16, .deopt_literals = V8_ELEMENT(2),
		.deopt_inlinings = V8_ELEMENT(7),
		.bytecodes = { bytecodes_12_4, sizeof(bytecodes_12_4) },
	}, {
		.major = 13, .minor = 6,	/* Node.js 24 */
		.layout = {
			.isolate = { .self = 416, .thread_id = 424, .exit_fp = 320,
				     .first_builtin = 88, .fast_call_fp = 296,
				     .fast_call_ip = 288, .scripts = 9544 },
			.code = { .header = 32, .owner = 8, .start = 40, .size = 56, .flags = 52,
				  .data = 8, .baseline = 10 },
			.deopt = { .id = V8_ELEMENT(6), .shared = V8_ELEMENT(7), .wrapped = 8 },
			.shared = { .script = 40, .literal_id = 60 },
		},
		.scope_format = V8_SCOPE_EARLY_POSITIONS,
		.shared_scope = 24, .script_url = 112, .bytecode_positions = 24,
		.code_positions = 16, .deopt_literals = V8_ELEMENT(3),
		.deopt_inlinings = V8_ELEMENT(8), .maglev = 11,
		.bytecodes = { bytecodes_13_6, sizeof(bytecodes_13_6) },
	},
};

#define CONSTANT(member, name)	{ offsetof(struct v8_schema, member), "v8dbg_" name }

/* Each is for a uint16_t. */
static const struct constant {
	size_t member;
	const char *name;
} constants[] = {
	CONSTANT(layout.type.shared, "type_SharedFunctionInfo__SHARED_FUNCTION_INFO_TYPE"),
	CONSTANT(layout.type.script, "type_Script__SCRIPT_TYPE"),
	CONSTANT(layout.type.debug_info, "type_DebugInfo__DEBUG_INFO_TYPE"),
	CONSTANT(layout.type.bytecode, "type_BytecodeArray__BYTECODE_ARRAY_TYPE"),
	CONSTANT(layout.type.code, "type_Code__CODE_TYPE"),
	CONSTANT(layout.frame_type.entry, "frametype_EntryFrame"),
	CONSTANT(layout.frame_type.wasm, "frametype_WasmFrame"),
	CONSTANT(layout.frame_type.interpreted, "frametype_InterpretedFrame"),
	CONSTANT(layout.function_shared, "class_JSFunction__shared__SharedFunctionInfo"),
	CONSTANT(layout.bytecode_header, "class_BytecodeArray__data__uintptr_t"),
	CONSTANT(type.scope, "type_ScopeInfo__SCOPE_INFO_TYPE"),
	CONSTANT(type.interpreter_data, "type_InterpreterData__INTERPRETER_DATA_TYPE"),
	CONSTANT(layout.type.weak_list, "type_WeakArrayList__WEAK_ARRAY_LIST_TYPE"),
};

/* 0 if there is none. */
static uint32_t read_int(const struct exports *exports, const char *name)
{
	uint64_t address = exports_find(exports, name).address;
	uint32_t value;

	return address && exports_read(exports, address, &value, sizeof(value)) ? value : 0;
}

#define read_type(exports, name) ((uint16_t)read_int(exports, "v8dbg_type_" name "_TYPE"))

bool v8_is_in(const struct exports *exports)
{
	return exports_find(exports, "node_module_register").address &&
	       exports_find(exports, "_ZN2v82V810GetVersionEv").address;
}

static bool read_constants(struct v8_schema *schema, const struct exports *exports)
{
	struct sep_v8_layout *layout = &schema->layout;

	for (size_t i = 0; i < ARRAY_SIZE(constants); i++) {
		uint16_t value = (uint16_t)read_int(exports, constants[i].name);

		if (!value)
			return false;
		memcpy((char *)schema + constants[i].member, &value, sizeof(value));
	}
	layout->type.instructions = !layout->code.owner ? layout->type.code :
				    read_type(exports, "InstructionStream__INSTRUCTION_STREAM");
	schema->type.bytes = read_type(exports, "TrustedByteArray__TRUSTED_BYTE_ARRAY") ?:
			     read_type(exports, "ByteArray__BYTE_ARRAY");
	return layout->type.instructions && schema->type.bytes;
}

char *v8_schema_read(struct v8_schema *schema, const struct exports *exports)
{
	uint32_t major = read_int(exports, V8_VERSION("6major"));
	uint32_t minor = read_int(exports, V8_VERSION("6minor"));
	const struct v8_schema *known = versions;

	if (!major)
		return xstrdup("this build does not give its version of V8");
	while (known->major != major || known->minor != minor) {
		if (++known == versions + ARRAY_SIZE(versions))
			return xasprintf("sep does not know V8 %u.%u, but only those of Node.js 18, 20, 22 and 24",
					 major, minor);
	}
	*schema = *known;
	if (!read_constants(schema, exports))
		return xstrdup("this build lacks V8's v8dbg_* constants");
	if (read_int(exports, "v8dbg_TaggedSize") != sizeof(uint64_t))
		return xstrdup("this build has compressed pointers");
	return NULL;
}
