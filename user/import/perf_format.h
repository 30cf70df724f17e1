/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The layout of a perf.data file, as tools/perf in Linux's source defines it. The kernel's own
 * records are in linux/perf_event.h.
 */
#ifndef SEP_IMPORT_PERF_FORMAT_H
#define SEP_IMPORT_PERF_FORMAT_H

#include <linux/perf_event.h>

#include "base/bytes.h"

#define PERFDATA_MAGIC		"PERFILE2"
#define PERFDATA_MAGIC_SIZE	8
#define PERFDATA_PIPE_HEAD_SIZE	16	/* the magic, and this size */
#define PERFDATA_BUILD_ID_SIZE	20
#define PERFDATA_KERNEL_NAME	"[kernel.kallsyms]"
#define MISC_BUILD_ID_HAS_SIZE	(1U << 15)

enum {
	RECORD_DEFERRED_CHAIN	= 22,	/* the kernel's, since Linux 6.19 */
	RECORD_ATTR		= 64,
	RECORD_TRACING_DATA	= 66,
	RECORD_BUILD_ID		= 67,
	RECORD_ROUND		= 68,	/* no later record is older than the round before */
	RECORD_AUXTRACE_INFO	= 70,
	RECORD_AUXTRACE		= 71,
	RECORD_THREAD_MAP	= 73,
	RECORD_STAT_CONFIG	= 75,
	RECORD_EVENT_UPDATE	= 78,
	RECORD_FEATURE		= 80,
	RECORD_COMPRESSED	= 81,
	RECORD_COMPRESSED2	= 83,
};

enum perfdata_feature {
	FEATURE_BUILD_IDS	= 2,
	FEATURE_HOST		= 3,
	FEATURE_KERNEL		= 4,
	FEATURE_VERSION		= 5,
	FEATURE_MACHINE		= 6,
	FEATURE_NR_CPUS		= 7,
	FEATURE_CPU		= 8,
	FEATURE_COMMAND		= 11,
	FEATURE_EVENTS		= 12,
	FEATURE_DIRECTORY	= 24,
	FEATURE_CLOCKS		= 29,
	FEATURE_CORE_TYPES	= 30,
	NR_FEATURES		= 256,
};

struct perfdata_section {
	uint64_t offset, size;
};

/* A section for each bit of @features follows the data. */
struct perfdata_file_header {
	char magic[PERFDATA_MAGIC_SIZE];
	uint64_t size, attr_size;
	struct perfdata_section attrs, data, unused;
	uint64_t features[NR_FEATURES / 64];
};

struct perfdata_record {
	uint32_t type;
	uint16_t misc;
	struct bytes body;
};

/* These are bytes_number() in one load. Nothing after a compressed record is aligned. */
static inline uint64_t take_u64(struct bytes *bytes)
{
	uint64_t value = 0;

	bytes_copy(bytes, &value, sizeof(value));
	return value;
}

static inline uint32_t take_u32(struct bytes *bytes)
{
	uint32_t value = 0;

	bytes_copy(bytes, &value, sizeof(value));
	return value;
}

static inline struct bytes take_array(struct bytes *bytes, uint64_t count, size_t size)
{
	return bytes_take(bytes, count > UINT32_MAX ? UINT64_MAX : count * size);
}

/* A count, and so many addresses. */
static inline struct bytes take_chain(struct bytes *bytes)
{
	return take_array(bytes, take_u64(bytes), sizeof(uint64_t));
}

/* False, and nothing is taken, unless @rest begins with a whole record. */
static inline bool take_record(struct bytes *rest, struct perfdata_record *record)
{
	struct perf_event_header header;

	if (rest->left < sizeof(header))
		return false;
	memcpy(&header, rest->at, sizeof(header));
	if (header.size < sizeof(header) || header.size > rest->left)
		return false;
	*record = (struct perfdata_record){
		header.type, header.misc,
		{ rest->at + sizeof(header), header.size - sizeof(header) },
	};
	rest->at += header.size;
	rest->left -= header.size;
	return true;
}

#endif
