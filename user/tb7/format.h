/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The .tb7 format, which docs/tb7.md specifies.
 *
 * Each table has a structure here, whose Nth member is the table's column N. A
 * structure only grows at its end, together with its line in table.c.
 */
#ifndef SEP_TB7_FORMAT_H
#define SEP_TB7_FORMAT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define TB7_MAGIC		"\x89SEPtb7\n"
#define TB7_MAGIC_SIZE		8
#define TB7_VERSION		1
#define TB7_HEAD_SIZE		12	/* the magic and the version */
#define TB7_CHUNK_HEAD_SIZE	8	/* the kind and the body's size */
#define TB7_CHECKSUM_SIZE	8

#define TB7_MAX_BODY		(17U << 20)
#define TB7_MAX_PAYLOAD		(16U << 20)
#define TB7_MAX_ROWS		65536U		/* of one table in one chunk */
#define TB7_MAX_TEXT		65535U
#define TB7_MAX_EVENTS		256U
/* Of a collection, whose recorder may add one of its own. The driver takes SEP_MAX_EVENTS. */
#define EVENTS_MAX		255
#define TB7_MAX_INLINED		256U		/* lines of one location */
#define TB7_MAX_TASK_DEPTH	512U		/* rows of tasks, each inside the next */
#define TB7_MAX_CPU		16384U
#define TB7_UNKNOWN_CPU		TB7_MAX_CPU	/* unless another table lists it */

/* The metadata that a reader must hold in memory is limited by the size of the file. */
#define TB7_ROW_WEIGHT		32U
#define TB7_FREE_WEIGHT		(8U << 20)
#define TB7_WEIGHT_PER_BYTE	256U

enum tb7_chunk_kind {
	TB7_CHUNK_PADDING	= 0,
	TB7_CHUNK_METADATA	= 1,
	TB7_CHUNK_SAMPLES	= 2,
};

enum tb7_encoding {
	TB7_PLAIN	= 0,
	TB7_DELTA	= 1,
	TB7_FRESH	= 2,
	TB7_RUNS	= 3,
	TB7_TEXT	= 4,
};

#define TB7_FRESH_STEPS		16

enum tb7_table_kind {
	TB7_RUN		= 1,
	TB7_ARGUMENTS	= 2,
	TB7_CPUS	= 3,
	TB7_EVENTS	= 4,
	TB7_MODULES	= 5,
	TB7_PROCESSES	= 6,
	TB7_THREADS	= 7,
	TB7_MAPPINGS	= 8,
	TB7_LOCATIONS	= 9,
	TB7_FRAMES	= 10,
	TB7_SYMBOLS	= 11,
	TB7_TOTALS	= 12,
	TB7_COUNTS	= 13,
	TB7_MARKERS	= 14,
	TB7_NOTICES	= 15,
	TB7_END		= 16,
	TB7_PROGRAM	= 17,
	TB7_SAMPLES	= 18,
	TB7_TEXTS	= 19,
	TB7_LINES	= 20,
	TB7_SYMBOLIZATIONS	= 21,
	TB7_BRANCHES	= 22,
	TB7_REGIONS	= 23,
	TB7_LIFETIMES	= 24,
	TB7_CODE	= 25,
	TB7_PLACEMENTS	= 26,
	TB7_TASKS	= 27,
	TB7_TASK_TIMES	= 28,
	TB7_NR_TABLES
};

/* The engine of a file that was imported, and the cause of its end if perf's was incomplete. */
#define TB7_ENGINE_PERF	"perf record"
#define TB7_CAUSE_CUT	"cut"
/* The module and function of what was counted and could not be sampled. */
#define TB7_UNSAMPLED	"[unsampled]"

struct tb7_run {
	uint64_t start_time;
	uint64_t wall_time;
	uint64_t tick;
	uint64_t target_pid;
	const char *version;
	const char *host;
	const char *kernel;
	const char *machine;
	const char *cpu;
	const char *boot_id;
	const char *engine;
	const char *engine_reason;
	const char *stacks;
	const char *analysis;
	const char *target_cgroup;
	const char *stack_method;
	const char *copy_reason;
	const char *event_table;
	const char *metrics;
	uint64_t tsc_khz;
	uint64_t nr_cpus;
	uint64_t nr_cores;
	uint64_t nr_dies;
	uint64_t nr_packages;
	uint64_t has_pmem;
	uint64_t rank, job_size;	/* of the collector, as in struct tb7_process */
	const char *job;
	const char *vector_isa;
};

struct tb7_argument {
	const char *text;
};

struct tb7_cpu {
	uint64_t cpu;
	const char *core;
};

/* Continues enum sep_event_kind. Its samples are on-CPU intervals; SEP_EVENT_SWITCH's, off-CPU. */
#define TB7_EVENT_RUNNING	5
#define TB7_EVENT_SOFTWARE	6	/* config is a PERF_COUNT_SW_* */
#define TB7_EVENT_TRACEPOINT	7	/* config is its id, which holds for that boot alone */

/* Continues SEP_EVENT_*'s flags. Each sample has its own period, and the event's is their mean. */
#define TB7_EVENT_WEIGHTED	(1U << 15)

struct tb7_event {
	const char *name;
	uint64_t kind;
	uint64_t flags;
	uint64_t config;
	uint64_t period;
	uint64_t config1;
	uint64_t branches;
	uint64_t precise;
	uint64_t group;
};

enum tb7_module_kind {
	TB7_MODULE_UNKNOWN	= 0,
	TB7_MODULE_FILE		= 1,
	TB7_MODULE_KERNEL	= 2,
	TB7_MODULE_VDSO		= 3,
	TB7_MODULE_MEMORY	= 4,
	TB7_MODULE_GUEST	= 5,
	TB7_MODULE_JIT		= 6,
	TB7_MODULE_KERNEL_CODE	= 7,
	TB7_MODULE_SCRIPT	= 8,
};

#define TB7_MODULE_RUNTIME	(1U << 0)	/* the code of an interpreter itself */
#define TB7_MODULE_EMBEDS	(1U << 1)	/* and also that of a program which embeds it */
#define TB7_MODULE_CONTAINED	(1U << 2)	/* a script that only a container has at its path */

struct tb7_module {
	uint64_t kind;
	uint64_t base;
	const char *path;
	const char *build_id;
	uint64_t inode;
	uint64_t size;
	uint64_t mtime;
	uint64_t flags;
};

struct tb7_process {
	uint64_t pid;
	uint64_t parent_pid;
	const char *name;
	const char *host;
	uint64_t rank;		/* in a parallel job, plus 1; or 0 */
	uint64_t job_size;	/* 0 if it is not known */
	const char *job;
};

#define TB7_THREAD_LABELLED	(1U << 0)	/* its name is from ITT, and not the kernel's */

struct tb7_thread {
	uint64_t process;
	uint64_t tid;
	const char *name;
	uint64_t previous;
	const char *cgroup;
	uint64_t flags;
};

struct tb7_mapping {
	uint64_t process;
	uint64_t module;
	uint64_t start;
	uint64_t length;
	uint64_t offset;
};

struct tb7_location {
	uint64_t module;
	uint64_t offset;
};

#define TB7_FRAME_EXACT		(1U << 0)	/* not a return address */
#define TB7_FRAME_INTERPRETED	(1U << 1)	/* a script's function that its callee is running */

struct tb7_frame {
	uint64_t caller;
	uint64_t location;
	uint64_t flags;
};

#define TB7_SYMBOL_AMBIGUOUS	(1U << 0)	/* other functions of its module have its name */
#define TB7_SYMBOL_COPY		(1U << 1)	/* a copy of a function that a header defines */

struct tb7_symbol {
	uint64_t module;
	uint64_t start;
	uint64_t size;
	const char *name;
	const char *owner;
	uint64_t flags;
	const char *origin;
	const char *others;
	uint64_t nr_others;
};

struct tb7_totals {
	uint64_t cpu;
	uint64_t lost_samples;
	uint64_t lost_tasks;
	uint64_t foreign_samples;
	uint64_t throttles;
	uint64_t throttled_ns;
	uint64_t handler_ns;
	uint64_t collector_ns;
};

struct tb7_count {
	uint64_t cpu;
	uint64_t event;
	uint64_t count;
	uint64_t enabled_ns;
	uint64_t running_ns;
	uint64_t time;
};

enum tb7_marker_kind {
	TB7_MARKER_FLUSH	= 0,
	TB7_MARKER_MARK		= 1,
	TB7_MARKER_PAUSE	= 2,
	TB7_MARKER_RESUME	= 3,
	TB7_MARKER_CPU_DOWN	= 4,
	TB7_MARKER_CPU_UP	= 5,
};

struct tb7_marker {
	uint64_t kind;
	uint64_t time;
	uint64_t cpu;
	const char *text;
};

struct tb7_notice {
	const char *code;
	const char *text;
};

#define TB7_END_ESTIMATED	(1U << 0)
#define TB7_END_UNNAMED		(1U << 1)

struct tb7_end {
	uint64_t time;
	uint64_t flags;
	const char *cause;
	uint64_t user_ns;	/* of the launched program, if it had ended; or both are 0 */
	uint64_t system_ns;
};

struct tb7_program {
	uint64_t wait_status;
};

#define TB7_SAMPLE_IDLE		(1U << 0)
#define TB7_SAMPLE_CUT		(1U << 1)
#define TB7_SAMPLE_WITHHELD	(1U << 2)
#define TB7_SAMPLE_CAUSE_SHIFT	3	/* of three bits: an enum tb7_cut_cause */
#define TB7_SAMPLE_COPIED	(1U << 6)

enum tb7_cut_cause {
	TB7_CUT_UNKNOWN		= 0,	/* or one without a remedy, such as a jump under way */
	TB7_CUT_SMALL_COPY	= 1,	/* the stack is larger than its copy, which was below 64K */
	TB7_CUT_LARGE_COPY	= 2,	/* likewise, of 64K or more */
	TB7_CUT_NOT_COPIED	= 3,	/* it goes on past an absent page, or on another stack */
	TB7_CUT_LIMIT		= 4,	/* it has too many frames, or is larger than any copy */
	TB7_CUT_NO_RULE		= 5,	/* code in a file has neither table nor frame pointer */
	TB7_CUT_NO_FILE		= 6,	/* its file could not be read */
	TB7_CUT_GENERATED	= 7,	/* generated code has no frame pointer */
	TB7_NR_CUT_CAUSES
};

struct tb7_sample {
	uint64_t cpu;
	uint64_t event;
	uint64_t thread;
	uint64_t flags;
	uint64_t time;
	uint64_t location;
	uint64_t frame;
	uint64_t weight;
	uint64_t detail;
	uint64_t address;
	uint64_t link;
	uint64_t branch;
	uint64_t period;
	uint64_t task;
};

#define TB7_SAMPLE_COLUMNS		(sizeof(struct tb7_sample) / sizeof(uint64_t))
#define TB7_SAMPLE_COLUMN(member)	(offsetof(struct tb7_sample, member) / sizeof(uint64_t))

struct tb7_text {
	const char *text;
};

struct tb7_line {
	uint64_t location;
	uint64_t depth;
	uint64_t file;
	uint64_t line;
	uint64_t function;
	uint64_t origin;
};

enum tb7_symbols_result {
	TB7_SYMBOLS_MISSING	= 0,
	TB7_SYMBOLS_UNREADABLE	= 1,
	TB7_SYMBOLS_STRIPPED	= 2,
	TB7_SYMBOLS_FOUND	= 3,
	TB7_SYMBOLS_WITH_LINES	= 4,
};

struct tb7_symbolization {
	uint64_t module;
	uint64_t result;
};

struct tb7_branch {
	uint64_t older;
	uint64_t from;
	uint64_t to;
	uint64_t flags;
	uint64_t cycles;
};

struct tb7_region {
	uint64_t process;
	uint64_t start;
	uint64_t length;
	const char *name;
};

struct tb7_lifetime {
	uint64_t thread;
	uint64_t start;
	uint64_t end;
};

#define TB7_CODE_CONTINUES	(1U << 0)	/* the function of the row before */

struct tb7_code {
	uint64_t address;
	uint64_t flags;
	const char *file;
	uint64_t line;
	const char *bytes;	/* in hexadecimal */
};

struct tb7_placement {
	uint64_t location;
	uint64_t code;
	uint64_t offset;
};

enum tb7_task_kind {
	TB7_TASK		= 0,
	TB7_TASK_FRAME		= 1,
	TB7_TASK_REGION		= 2,
	TB7_TASK_SUBMITTED	= 3,	/* a frame told of afterwards, which has no samples */
};

struct tb7_task {
	uint64_t outer;
	uint64_t kind;
	const char *domain;
	const char *name;
};

struct tb7_task_time {
	uint64_t thread;
	uint64_t task;
	uint64_t start;
	uint64_t end;
	uint64_t elapsed;
	uint64_t count;
	uint64_t unfinished;
	uint64_t shortest;
	uint64_t longest;
};

/* Whether a main thread of this name gives it to its process. Those of Node.js say nothing. */
static inline bool tb7_names_process(const char *thread_name)
{
	return thread_name[0] && strcmp(thread_name, "MainThread") != 0 &&
	       strcmp(thread_name, "node-MainThread") != 0;
}

#endif
