// SPDX-License-Identifier: GPL-2.0
#include "runtime/cpython/version.h"

#include <ctype.h>
#include <sys/param.h>

#define FINAL		0xf0	/* the last byte of a release's PY_VERSION_HEX */
#define OBJECT_SIZE	16	/* unless it is built to trace references */
#define TP_BASICSIZE	32

static bool read_debug_offsets(struct cpython_version *version, const struct exports *exports,
			       uint64_t runtime, uint32_t hex)
{
	uint64_t words[CPYTHON_DEBUG_WORDS];

	return exports_read(exports, runtime, words, sizeof(words)) &&
	       !memcmp(words, "xdebugpy", sizeof(words[0])) && words[1] == hex &&
	       cpython_layout_from_offsets(version, words);
}

/* The sizes show a build or a fork that has changed the objects. */
static bool read_table(struct cpython_version *version, const struct exports *exports)
{
	uint64_t code_type = exports_find(exports, "PyCode_Type").address, size;

	return exports_find(exports, "_Py_NoneStruct").size == OBJECT_SIZE && code_type &&
	       exports_read(exports, code_type + TP_BASICSIZE, &size, sizeof(size)) &&
	       size == cpython_layout_from_table(version);
}

/* PY_VERSION_HEX for the PY_VERSION at @address, or 0 if there is none. */
static uint32_t parse_version(const struct exports *exports, uint64_t address)
{
	char text[16] = "", *at = text;
	uint32_t hex = 0;

	if (!exports_read(exports, address, text, sizeof(text) - 1))
		return 0;
	for (int i = 0; i < 3; i++) {
		unsigned long number = isdigit((uint8_t)*at) ? strtoul(at, &at, 10) : ULONG_MAX;

		if (number > UINT8_MAX || (i < 2 && *at++ != '.'))
			return 0;
		hex = (hex | (uint32_t)number) << 8;
	}
	return !*at || *at == '+' ? hex | FINAL : hex;
}

/*
 * Py_Version came with 3.11. Before that, Py_GetVersion() formats PY_VERSION, so four of its bytes
 * are that string's address: absolute, or from the end of their instruction.
 */
static uint32_t read_hex(const struct exports *exports)
{
	struct export constant = exports_find(exports, "Py_Version");
	struct export function = exports_find(exports, "Py_GetVersion");
	uint8_t code[256];
	size_t size = MIN(function.size, sizeof(code));
	uint32_t hex = 0;
	int32_t operand;

	if (constant.address)
		return exports_read(exports, constant.address, &hex, sizeof(hex)) ? hex : 0;
	if (!exports_read(exports, function.address, code, size))
		return 0;
	for (size_t end = sizeof(operand); end <= size && !hex; end++) {
		memcpy(&operand, code + end - sizeof(operand), sizeof(operand));
		hex = parse_version(exports, function.address + end + (uint64_t)operand) ?:
		      parse_version(exports, (uint32_t)operand);
	}
	return hex;
}

char *cpython_version_read(struct cpython_version *version, const struct exports *exports,
			   uint64_t bias)
{
	uint64_t runtime = exports_find(exports, "_PyRuntime").address;
	uint32_t hex = read_hex(exports), major = hex >> 24, minor = hex >> 16 & 0xff;

	*version = (struct cpython_version){ .minor = minor };
	if (!hex)
		return xstrdup("its version could not be found");
	if (major != 3 || minor < CPYTHON_OLDEST || minor > CPYTHON_NEWEST)
		return xasprintf("sep knows Python 3.%d to 3.%d, and this is %u.%u",
				 CPYTHON_OLDEST, CPYTHON_NEWEST, major, minor);
	if ((hex & 0xff) != FINAL)
		return xasprintf("sep does not know pre-releases of Python 3.%u", minor);
	if (minor < CPYTHON_DESCRIBED && exports_find(exports, "_Py_NegativeRefcount").address)
		return xasprintf("sep does not know debug builds of Python 3.%u", minor);
	if (!runtime || !(minor < CPYTHON_DESCRIBED ? read_table(version, exports) :
			  read_debug_offsets(version, exports, runtime, hex)))
		return xasprintf("this build of Python 3.%u has a layout that sep does not know",
				 minor);
	version->layout.interpreters += bias + runtime;
	if (version->layout.holder)
		version->layout.holder += bias + runtime;
	return NULL;
}
