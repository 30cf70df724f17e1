// SPDX-License-Identifier: GPL-2.0
#include "runtime/nodejs/x86_binary.h"

#include <elf.h>
#include <sys/param.h>
#include <unistd.h>

#include "runtime/nodejs/schema.h"

#define LEAST_BUILTINS		(1U << 20)
#define MOST_BUILTINS		(8U << 20)
#define MOST_FUNCTIONS		(4U << 20)
#define INDEX_STRIDE		256
/* Version 1, and the encodings that every linker uses. */
#define INDEX_FORMAT		0x3b031b01

#define GETTER_SIZE		64
/* In glibc's struct pthread: a sequence number and a value for each of the first keys. */
#define GLIBC_KEYS		0x310
#define GLIBC_NR_KEYS		32

enum outcome { FOUND, NOT_YET, UNKNOWN };

/* In .eh_frame_hdr, and relative to it. */
struct index_entry {
	int32_t function, fde;
};

struct index_header {
	uint32_t format, eh_frame, count;
};

static uint64_t find_unwind_index(int fd)
{
	Elf64_Ehdr header;
	Elf64_Phdr segment;

	if (pread(fd, &header, sizeof(header), 0) != sizeof(header))
		return 0;
	for (unsigned int i = 0; i < MIN(header.e_phnum, MAX_SEGMENTS); i++) {
		if (pread(fd, &segment, sizeof(segment),
			  (off_t)(header.e_phoff + i * sizeof(segment))) == sizeof(segment) &&
		    segment.p_type == PT_GNU_EH_FRAME)
			return segment.p_vaddr;
	}
	return 0;
}

/* What lies between the function of @entry and the next. */
static struct sep_v8_range gap_after(const struct exports *exports, uint64_t index,
				     const struct index_entry *entry)
{
	uint64_t start = index + (uint64_t)entry->function;
	struct {
		uint32_t length, cie, start, size;
	} fde;

	if (!exports_read(exports, index + (uint64_t)entry->fde, &fde, sizeof(fde)))
		return (struct sep_v8_range){};
	start += fde.size;
	return (struct sep_v8_range){ start, index + (uint64_t)entry[1].function - start };
}

/* They are the one large part of the code that has no call frame information. */
static bool find_builtins(struct sep_v8_range *builtins, const struct exports *exports)
{
	uint64_t index = find_unwind_index(exports->fd);
	struct index_entry entries[INDEX_STRIDE + 1];
	struct index_header header;
	unsigned int nr_found = 0;

	if (!index || !exports_read(exports, index, &header, sizeof(header)) ||
	    header.format != INDEX_FORMAT || header.count > MOST_FUNCTIONS)
		return false;
	for (size_t first = 0; first + 1 < header.count; first += INDEX_STRIDE) {
		size_t count = MIN(ARRAY_SIZE(entries), header.count - first);

		if (!exports_read(exports, index + sizeof(header) + first * sizeof(*entries),
				  entries, count * sizeof(*entries)))
			return false;
		for (size_t i = 0; i + 1 < count && nr_found < 2; i++) {
			if ((int64_t)entries[i + 1].function - entries[i].function < LEAST_BUILTINS)
				continue;
			*builtins = gap_after(exports, index, &entries[i]);
			nr_found++;
		}
	}
	return nr_found == 1 && builtins->size >= LEAST_BUILTINS && builtins->size <= MOST_BUILTINS;
}

static struct sep_v8_range find_text(const struct elf_layout *file)
{
	uint64_t start = UINT64_MAX, end = 0;

	for (size_t i = 0; i < file->count; i++) {
		const struct elf_segment *at = &file->segments[i];

		if (at->is_code) {
			start = MIN(start, at->address);
			end = MAX(end, at->address + at->size);
		}
	}
	return (struct sep_v8_range){ start, end - start };
}

/* The first bytes of a small function. */
struct getter {
	uint64_t address;
	uint8_t code[GETTER_SIZE];
};

/* An instruction that ends in a 32-bit number. */
struct match {
	uint64_t number;
	uint64_t target;	/* if that is relative to the IP */
	size_t end;		/* 0 if there is none */
};

#define find(getter, from, opcode) find_opcode(getter, from, opcode, sizeof(opcode) - 1)

static struct match find_opcode(const struct getter *getter, size_t from, const char *opcode,
				size_t size)
{
	const uint8_t *at = memmem(getter->code + from, GETTER_SIZE - from, opcode, size);
	struct bytes rest = bytes_between(at ? at + size : NULL, getter->code + GETTER_SIZE);
	uint64_t number = bytes_signed(&rest, sizeof(int32_t));
	size_t end = GETTER_SIZE - rest.left;

	return rest.at ? (struct match){ number, getter->address + end + number, end } :
			 (struct match){};
}

static bool read_getter(struct getter *getter, const struct exports *exports, const char *name)
{
	static const uint8_t endbr64[] = { 0xf3, 0x0f, 0x1e, 0xfa };
	struct match jump;

	getter->address = exports_find(exports, name).address;
	if (!getter->address || !exports_read(exports, getter->address, getter->code, GETTER_SIZE))
		return false;
	jump = find(getter, 0, "\xe9");
	if (jump.end != 5 + (memcmp(getter->code, endbr64, sizeof(endbr64)) ? 0 : sizeof(endbr64)))
		return true;
	getter->address = jump.target;
	return exports_read(exports, getter->address, getter->code, GETTER_SIZE);
}

/* The dynamic loader fills the GOT. */
static enum outcome read_got(__u64 *to, const struct script_target *target, uint64_t address)
{
	*to = memory_word(target->memory, target->bias + address);
	return *to ? FOUND : NOT_YET;
}

/* Reads the TLS access in v8::Isolate::TryGetCurrent(), in each of the forms that the ABI has. */
static enum outcome find_tls(struct sep_v8_layout *layout, const struct script_target *target)
{
	struct match dynamic, direct, offset;
	struct getter getter;

	if (!read_getter(&getter, target->exports, "_ZN2v87Isolate13TryGetCurrentEv"))
		return UNKNOWN;
	dynamic = find(&getter, 0, "\x66\x48\x8d\x3d");		/* lea n(%rip), %rdi */
	if (dynamic.end) {
		enum outcome outcome = read_got(&layout->tls_module, target, dynamic.target);

		layout->tls_offset = memory_word(target->memory, target->bias + dynamic.target + 8);
		return outcome;
	}
	direct = find(&getter, 0, "\x64\x48\x8b\x04\x25");	/* mov %fs:n, %rax */
	if (direct.end && !direct.number) {
		offset = find(&getter, direct.end, "\x48\x8d\x80");	/* lea n(%rax), %rax */
		if (offset.end != direct.end + 7)
			offset = find(&getter, direct.end, "\x48\x8b\x80");
	} else if (direct.end) {
		offset = direct;
	} else if (find(&getter, 0, "\x64\x48\x8b\x00").end) {	/* mov %fs:(%rax), %rax */
		offset = find(&getter, 0, "\x48\x8b\x05");
		if (offset.end)
			return read_got(&layout->tls_offset, target, offset.target);
		offset = find(&getter, 0, "\x48\xc7\xc0");
	} else {
		return UNKNOWN;
	}
	layout->tls_offset = offset.number;
	return (int64_t)offset.number < 0 ? FOUND : UNKNOWN;
}

static bool is_for_musl(int fd)
{
	char start[1024];
	ssize_t size = pread(fd, start, sizeof(start), 0);

	return size > 0 && memmem(start, (size_t)size, "/ld-musl-", strlen("/ld-musl-"));
}

/* V8 10 has the isolate under a key of pthreads. */
static enum outcome find_key(struct sep_v8_layout *layout, const struct script_target *target)
{
	const struct exports *exports = target->exports;
	uint64_t key = exports_find(exports, "_ZN2v88internal7Isolate12isolate_key_E").address;
	uint64_t is_made =
		exports_find(exports, "_ZN2v88internal7Isolate20isolate_key_created_E").address;

	if (!key || !is_made || is_for_musl(exports->fd))
		return UNKNOWN;
	if (!memory_number(target->memory, target->bias + is_made, 1))
		return NOT_YET;
	key = memory_number(target->memory, target->bias + key, sizeof(uint32_t));
	layout->tls_offset = GLIBC_KEYS + 16 * key + 8;
	return key < GLIBC_NR_KEYS ? FOUND : UNKNOWN;
}

/* v8::Isolate::InContext() tests the second word of the ThreadLocalTop. */
static bool find_thread_top(struct sep_v8_layout *layout, const struct exports *exports)
{
	struct getter getter;
	struct match context;

	if (!read_getter(&getter, exports, "_ZN2v87Isolate9InContextEv"))
		return false;
	context = find(&getter, 0, "\x48\x83\xbf");		/* cmpq $0, n(%rdi) */
	layout->isolate.self = (uint32_t)context.number - 8;
	layout->isolate.thread_id += layout->isolate.self;
	layout->isolate.exit_fp += layout->isolate.self;
	return context.end;
}

/* The dynamic loader first maps the whole file as it is, so that its data is in the wrong place. */
static bool is_relocated(const struct script_target *target)
{
	uint64_t pointer = exports_find(target->exports, V8_VERSION("15version_string")).address;
	uint64_t text = memory_word(target->memory, target->bias + pointer);
	char in_file[8], in_memory[8];

	return exports_read(target->exports, text - target->bias, in_file, sizeof(in_file)) &&
	       memory_read(target->memory, text, in_memory, sizeof(in_memory)) &&
	       !memcmp(in_file, in_memory, sizeof(in_file));
}

bool v8_locate(struct sep_v8_layout *layout, const struct script_target *target, char **reason)
{
	enum outcome outcome = UNKNOWN;

	if (!is_relocated(target))
		return false;
	if (layout->isolate.self)
		outcome = find_tls(layout, target);
	else if (find_thread_top(layout, target->exports))
		outcome = find_key(layout, target);
	if (outcome == UNKNOWN)
		*reason = xstrdup("sep cannot find where this build keeps a thread's isolate");
	if (outcome != FOUND)
		return false;
	if (!find_builtins(&layout->builtins, target->exports)) {
		*reason = xstrdup("sep cannot find V8's builtins in this build");
		return false;
	}
	layout->text = find_text(&target->exports->layout);
	layout->text.start += target->bias;
	layout->builtins.start += target->bias;
	return true;
}
