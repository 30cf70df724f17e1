// SPDX-License-Identifier: GPL-2.0
#include "collect/roster.h"

#include <errno.h>
#include <unistd.h>

#include "collect/perfrecord.h"
#include "profile/space.h"
#include "symbols/vdso.h"

/* A copy of a record. */
struct kept {
	unsigned int cpu;
	uint64_t words[];
};

struct member {
	uint32_t tid;
	uint64_t born;
	struct sep_task task;
	struct kept *leaving, *waking;	/* while it is off the CPUs */
};

struct family {
	uint32_t pid, parent_pid;
	uint64_t born;		/* 0 if that was not seen */
	bool missing;		/* at the last replay, although no record said so */
	uint64_t epoch;		/* as in struct process */
	htab_t members;
	struct files *files;
	struct space code, data;	/* a mapping's wall_time is the time of its record */
};

struct core {
	struct kept *down, *running;
};

struct roster {
	uint64_t switch_events;		/* a bit for each */
	bool keeps_data, losing;	/* these three are as in struct tasks */
	uint64_t epoch;
	struct files files;
	htab_t families;
	struct survivors survivors;

	ARRAY(struct core) cores;
};

struct replay {
	struct roster *roster;
	const struct family *family;
	uint64_t time;
	record_sink_t *sink;
	void *data;
	uint16_t map_flags;
};

static void *record_of(struct kept *kept)
{
	return kept->words;
}

/* @record can be NULL. */
static void keep(struct kept **place, unsigned int cpu, const struct sep_record *record)
{
	free(*place);
	*place = record ? xmalloc(sizeof(**place) + record->size) : NULL;
	if (record) {
		**place = (struct kept){ cpu };
		memcpy((*place)->words, record, record->size);
	}
}

/* Families and members begin with their id. */
static hashval_t hash_first(const void *entry)
{
	return *(const uint32_t *)entry;
}

static int equal_first(const void *a, const void *b)
{
	return hash_first(a) == hash_first(b);
}

static void free_member(void *entry)
{
	struct member *member = entry;

	free(member->leaving);
	free(member->waking);
	free(member);
}

static void free_family(void *entry)
{
	struct family *family = entry;

	space_free(&family->code, family->files);
	space_free(&family->data, family->files);
	htab_delete(family->members);
	free(family);
}

struct roster *roster_new(const struct event_list *events)
{
	struct roster *roster = xcalloc(1, sizeof(*roster));

	roster->families = htab_create(256, hash_first, equal_first, free_family);
	roster->epoch = 1;
	files_init(&roster->files, NULL);
	for (unsigned int i = 0; i < events->count; i++) {
		const struct sep_event *event = &events->events[i].spec;

		roster->keeps_data |= !!(event->flags & SEP_EVENT_MEMORY);
		if (event->kind == SEP_EVENT_SWITCH)
			roster->switch_events |= UINT64_C(1) << i;
	}
	return roster;
}

void roster_free(struct roster *roster)
{
	if (!roster)
		return;
	for (size_t cpu = 0; cpu < roster->cores.count; cpu++) {
		free(roster->cores.items[cpu].down);
		free(roster->cores.items[cpu].running);
	}
	free(roster->cores.items);
	free(roster->survivors.list.items);
	htab_delete(roster->families);
	files_free(&roster->files);
	free(roster);
}

static struct family *family_of(struct roster *roster, uint32_t pid)
{
	struct family **slot = (struct family **)htab_find_slot(roster->families, &pid, INSERT);

	if (!*slot) {
		*slot = xcalloc(1, sizeof(**slot));
		(*slot)->pid = pid;
		(*slot)->epoch = roster->losing ? 0 : roster->epoch;
		(*slot)->files = &roster->files;
		(*slot)->members = htab_create(1, hash_first, equal_first, free_member);
	}
	return *slot;
}

static struct member *find_member(struct roster *roster, uint32_t pid, uint32_t tid)
{
	const struct family *family = htab_find(roster->families, &pid);

	return family ? htab_find(family->members, &tid) : NULL;
}

static struct core *core_of(struct roster *roster, unsigned int cpu)
{
	while (roster->cores.count <= cpu)
		*array_push(&roster->cores) = (struct core){};
	return &roster->cores.items[cpu];
}

/* A fork or an exec puts another program under a pid. */
static void begin_family(struct roster *roster, const struct sep_task *task)
{
	const struct family *old = htab_find(roster->families, &task->head.pid), *parent = NULL;
	uint32_t parent_pid = old ? old->parent_pid : 0;
	struct family *family;

	htab_remove_elt(roster->families, &task->head.pid);
	if (task->head.type == SEP_RECORD_FORK) {
		parent_pid = task->parent_pid;
		parent = htab_find(roster->families, &parent_pid);
	}
	family = family_of(roster, task->head.pid);
	family->parent_pid = parent_pid;
	family->born = task->head.time;
	survivors_replace(&roster->survivors, family->pid, 0, family->born);
	if (!parent)
		return;
	if (parent->epoch != roster->epoch)
		family->epoch = 0;
	space_inherit(&family->code, &parent->code);
	space_inherit(&family->data, &parent->data);
}

static void note_task(struct roster *roster, const struct sep_task *task)
{
	const struct sep_record *head = &task->head;
	bool forked = head->type == SEP_RECORD_FORK;
	struct member *member = forked ? find_member(roster, task->parent_pid, task->parent_tid) :
					 find_member(roster, head->pid, head->tid);
	struct sep_task now = *task;
	struct family *family;
	void **slot;

	/* What a record does not say stays as it was, or as the creator has it. */
	if (member && (head->type == SEP_RECORD_CGROUP || (forked && !task->comm[0])))
		memcpy(now.comm, member->task.comm, sizeof(now.comm));
	if (member && !now.cgroup)
		now.cgroup = member->task.cgroup;
	if (head->type == SEP_RECORD_EXEC || (forked && head->pid == head->tid))
		begin_family(roster, task);
	family = family_of(roster, head->pid);
	if (!family->parent_pid && task->parent_pid != head->pid)
		family->parent_pid = task->parent_pid;

	slot = htab_find_slot(family->members, &head->tid, INSERT);
	if (!*slot)
		*slot = xcalloc(1, sizeof(*member));
	member = *slot;
	if (head->type == SEP_RECORD_NAME && family->epoch != roster->epoch)
		memcpy(now.comm, member->task.comm, sizeof(now.comm));
	member->tid = head->tid;
	member->task = now;
	if (forked) {
		member->born = head->time;
		survivors_replace(&roster->survivors, head->pid, head->tid, head->time);
	}
}

static void note_exit(struct roster *roster, const struct sep_record *record)
{
	struct family *family = htab_find(roster->families, &record->pid);

	if (!family)
		return;
	htab_remove_elt(family->members, &record->tid);
	if (record->flags & SEP_TASK_LAST || !htab_elements(family->members))
		htab_remove_elt(roster->families, &record->pid);
}

static void note_map(struct roster *roster, const struct sep_map *map)
{
	struct family *family = family_of(roster, map->head.pid);

	if (roster->keeps_data)
		space_map(&family->data, &roster->files, map, map->head.time);
	if (!(map->head.flags & SEP_MAP_DATA))
		space_map(&family->code, &roster->files, map, map->head.time);
}

static void note_loss(struct roster *roster, uint32_t pid)
{
	struct family *family = htab_find(roster->families, &pid);

	if (!pid)
		roster->epoch++;
	else if (family)
		family->epoch = 0;
	roster->losing = true;
}

static void note_current(struct roster *roster, uint32_t pid)
{
	struct family *family = htab_find(roster->families, &pid);

	if (!pid) {
		roster->losing = false;
	} else if (family) {
		space_clear(&family->code, &roster->files);
		space_clear(&family->data, &roster->files);
		family->epoch = roster->epoch;
	}
}

static void note_switch(struct roster *roster, unsigned int cpu, const struct sep_record *record)
{
	struct member *member = find_member(roster, record->pid, record->tid);
	bool runs = record->type == SEP_RECORD_RUN;

	if (record->type == SEP_RECORD_WAKE) {
		if (member && member->leaving && !member->waking)
			keep(&member->waking, cpu, record);
		return;
	}
	keep(&core_of(roster, cpu)->running, cpu, runs ? record : NULL);
	if (member) {
		keep(&member->leaving, cpu, runs ? NULL : record);
		keep(&member->waking, cpu, NULL);
	}
}

void roster_note(struct roster *roster, unsigned int cpu, const struct sep_record *record)
{
	switch (record->type) {
	case SEP_RECORD_SAMPLE:
		if (roster->switch_events >> (((const struct sep_sample *)record)->event % 64) & 1)
			note_switch(roster, cpu, record);
		break;
	case SEP_RECORD_RUN:
	case SEP_RECORD_WAKE:
		note_switch(roster, cpu, record);
		break;
	case SEP_RECORD_FORK:
	case SEP_RECORD_EXEC:
	case SEP_RECORD_NAME:
	case SEP_RECORD_CGROUP:
		if (record->pid && record->size >= sizeof(struct sep_task))
			note_task(roster, (const struct sep_task *)record);
		break;
	case SEP_RECORD_EXIT:
		note_exit(roster, record);
		break;
	case SEP_RECORD_MAP:
		if (record->pid && record->size > sizeof(struct sep_map))
			note_map(roster, (const struct sep_map *)record);
		break;
	case SEP_RECORD_LOST:
		note_loss(roster, record->pid);
		break;
	case RECORD_CURRENT:
		note_current(roster, record->pid);
		break;
	case SEP_RECORD_CPU:
		keep(&core_of(roster, cpu)->down, cpu,
		     record->flags & SEP_CPU_DOWN ? record : NULL);
		break;
	default:
		break;
	}
}

static int forget_wait(void **slot, void *context)
{
	struct member *member = *slot;

	(void)context;
	keep(&member->leaving, 0, NULL);
	keep(&member->waking, 0, NULL);
	return 1;
}

static int forget_waits(void **slot, void *context)
{
	htab_traverse(((struct family *)*slot)->members, forget_wait, context);
	return 1;
}

void roster_forget_waits(struct roster *roster)
{
	htab_traverse(roster->families, forget_waits, NULL);
	for (size_t cpu = 0; cpu < roster->cores.count; cpu++)
		keep(&roster->cores.items[cpu].running, 0, NULL);
}

static void replay_now(const struct replay *replay, struct kept *kept)
{
	if (kept) {
		((struct sep_record *)record_of(kept))->time = replay->time;
		replay->sink(replay->data, kept->cpu, record_of(kept));
	}
}

static int replay_name(void **slot, void *context)
{
	const struct replay *replay = context;
	const struct member *member = *slot;
	struct sep_task task = member->task;

	survivors_add(&replay->roster->survivors, replay->family->pid, member->tid, member->born);
	task.head = (struct sep_record){ SEP_RECORD_NAME, 0, sizeof(task), replay->time,
					 task.head.pid, task.head.tid };
	task.parent_pid = replay->family->parent_pid;
	task.parent_tid = task.parent_pid;
	replay->sink(replay->data, 0, &task.head);
	return 1;
}

static bool replay_map(void *context, const struct mapping *mapping)
{
	const struct replay *replay = context;
	const struct binary_identity *file = &mapping->file->identity;
	uint32_t pid = replay->family->pid;
	union record_space space;

	space.map = (struct sep_map){
		.head = { SEP_RECORD_MAP, replay->map_flags, 0, mapping->wall_time, pid, pid },
		.start = mapping->start,
		.length = mapping->end - mapping->start,
		.offset = mapping->start - mapping->bias,
		.inode = file->inode,
		.major = file->major,
		.minor = file->minor,
		.generation = file->generation,
	};
	record_set_path(&space.map, files_is_vdso32(mapping->file) ? VDSO_PATH : file->path);
	replay->sink(replay->data, 0, &space.head);
	return true;
}

static void replay_bare(const struct replay *replay, uint16_t type, uint32_t pid)
{
	struct sep_record record = { type, 0, sizeof(record), replay->time, pid, pid };

	replay->sink(replay->data, 0, &record);
}

/* An exit can go unrecorded. Its samples are all past once it is missed for the second time. */
static int replay_family(void **slot, void *context)
{
	struct replay *replay = context;
	struct family *family = *slot;
	bool missing = getpgid((pid_t)family->pid) < 0 && errno == ESRCH;

	if (missing && family->missing) {
		htab_clear_slot(replay->roster->families, slot);
		return 1;
	}
	family->missing = missing;
	survivors_add(&replay->roster->survivors, family->pid, 0, family->born);
	replay->family = family;
	htab_traverse(family->members, replay_name, replay);
	/* The data come last, since they include the code that is still there. */
	replay->map_flags = 0;
	space_each(&family->code, replay_map, replay);
	replay->map_flags = SEP_MAP_DATA;
	space_each(&family->data, replay_map, replay);
	return 1;
}

static int replay_loss(void **slot, void *context)
{
	const struct replay *replay = context;
	const struct family *family = *slot;

	if (family->epoch != replay->roster->epoch)
		replay_bare(replay, SEP_RECORD_LOST, family->pid);
	return 1;
}

static int replay_wait(void **slot, void *context)
{
	struct member *member = *slot;

	replay_now(context, member->leaving);
	replay_now(context, member->waking);
	return 1;
}

static int replay_waits(void **slot, void *context)
{
	htab_traverse(((struct family *)*slot)->members, replay_wait, context);
	return 1;
}

const struct survivors *roster_survivors(const struct roster *roster)
{
	return &roster->survivors;
}

void roster_replay(struct roster *roster, uint64_t time, record_sink_t *sink, void *data)
{
	struct replay replay = { roster, NULL, time, sink, data, 0 };

	roster->survivors.list.count = 0;
	htab_traverse(roster->families, replay_family, &replay);
	survivors_sort(&roster->survivors);
	if (roster->losing) {
		replay_bare(&replay, SEP_RECORD_LOST, 0);
	} else {
		htab_traverse(roster->families, replay_loss, &replay);
		replay_bare(&replay, RECORD_CURRENT, 0);
	}
	htab_traverse(roster->families, replay_waits, &replay);
	for (size_t cpu = 0; cpu < roster->cores.count; cpu++) {
		struct core *core = &roster->cores.items[cpu];
		const struct sep_record *run = core->running ? record_of(core->running) : NULL;

		replay_now(&replay, core->down);
		if (run && find_member(roster, run->pid, run->tid))
			replay_now(&replay, core->running);
	}
}
