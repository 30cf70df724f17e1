/* SPDX-License-Identifier: GPL-2.0 */
/* The names and lines of a JVM's methods, copied so that they outlast their classes. */
#ifndef SEP_RUNTIME_HOTSPOT_METHODS_H
#define SEP_RUNTIME_HOTSPOT_METHODS_H

#include "base/bytes.h"
#include "runtime/hotspot/x86_jvm.h"

struct java_method {
	char *name, *package, *file;	/* the last can be NULL */
	uint32_t first_line;
	size_t table_size;
	uint8_t table[];		/* of lines, as the JVM compresses it */
};

/* What has been copied from one process, by address and check. All zeroes is empty. */
struct java_copies {
	struct idmap keys;

	ARRAY(void *) items;		/* by number in @keys */
};

struct java_reader {
	const struct jvm *jvm;
	struct sep_script_env env;
	struct java_copies methods, nmethods, stubs;
	size_t size;			/* of all the copies, roughly */
};

void *java_copies_find(const struct java_copies *copies, uint64_t address, uint64_t check);
void java_copies_add(struct java_copies *copies, uint64_t address, uint64_t check, void *item);
void java_copies_free(struct java_copies *copies, void (*free_item)(void *item));

/* NULL unless the Method at @address has, or had, this check. */
const struct java_method *java_method_get(struct java_reader *reader, uint64_t address,
					  uint64_t check);
void java_method_free(void *method);
/* With an @index of bytecode below 0, the line is the method's first. */
struct script_function java_method_at(const struct jvm *jvm, const struct java_method *method,
				      int32_t index);

/* Each is to be freed, or NULL. @class is a Klass, and @pool a ConstantPool. */
char *java_class_name(struct java_reader *reader, uint64_t class);
char *java_pool_text(struct java_reader *reader, uint64_t pool, uint64_t index);

/* Takes a number in the JVM's compressed form. */
uint32_t java_number(const struct jvm *jvm, struct bytes *bytes);

#endif
