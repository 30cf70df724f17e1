// SPDX-License-Identifier: GPL-2.0
#include <stddef.h>

#include "arguments.h"

uint64_t bad_address(void)
{
	static const char constant[sizeof(union argument)] = { 1 };

	return ONE_OF(0, 1, PAGE - 4, (uintptr_t)constant, UINT64_MAX, UINT64_MAX - 7,
		      0xffffffff81000000, 0xffff888001000000, 0x7ffffffff000, 0x800000000000);
}

static uint32_t boundary_value(void)
{
	return ONE_OF(0, 1, 1U << below(32), (1U << below(32)) - 1, UINT32_MAX, below(64), any());
}

/* Corrupts a word, but none between the two offsets: a random address could be our own memory. */
static void corrupt(void *object, size_t size, size_t addresses, size_t addresses_end)
{
	size_t at = below(size / 4) * sizeof(uint32_t);
	uint32_t value = boundary_value();

	if (at < addresses || at >= addresses_end)
		memcpy((char *)object + at, &value, sizeof(value));
}

static struct sep_event hardware_event(enum sep_engine engine)
{
	struct sep_event event = branches_every(ONE_OF(SEP_MIN_PERIOD, 20000, 1000000, INT32_MAX,
						       SEP_MAX_PERIOD));

	event.flags = (1 + below(3)) | (one_in(4) ? SEP_EVENT_NO_JITTER : 0);
	event.config = ONE_OF(SEP_GENERIC_CYCLES, SEP_GENERIC_INSTRUCTIONS, SEP_GENERIC_BRANCHES);
	if (one_in(16))
		event.config = below(SEP_GENERIC_REF_CYCLES + 1);
	if (one_in(8)) {
		event.kind = SEP_EVENT_RAW;
		event.config = ONE_OF(0x3c, 0x76, 0xc0, 0xc4, 0x01b7, 0x81d0, any() & 0xff84ffff);
		event.counters = one_in(2) ? below(64) : 0;
	}
	if (engine != SEP_ENGINE_SHARED || !one_in(4))
		return event;
	event.precise = below(4);
	event.flags |= event.precise && one_in(2) ? SEP_EVENT_MEMORY : 0;
	event.branches = ONE_OF(0, SEP_BRANCH_ANY, SEP_BRANCH_CALL | below(4), below(1 << 12));
	event.config1 = one_in(4) ? any() : 0;
	event.pmu_type = one_in(4) ? below(12) : 0;
	event.alias_of = one_in(8) ? below(4) : 0;
	return event;
}

static void random_target(struct call *call)
{
	struct sep_reserve *request = &call->argument.reserve;
	static int cgroup;

	if (one_in(4)) {
		cgroup = cgroup ?: open("/sys/fs/cgroup", O_PATH | O_CLOEXEC);
		request->flags |= SEP_RESERVE_CGROUP;
		request->cgroup_fd = one_in(4) ? below(16) : (uint32_t)cgroup;
		return;
	}
	for (size_t i = 0; i < LENGTH(call->pids); i++)
		call->pids[i] = ONE_OF(getpid(), getppid(), 1, 2, boundary_value());
	request->pids = one_in(16) ? bad_address() : (uintptr_t)call->pids;
	request->nr_pids = 1 + below(LENGTH(call->pids));
}

static void random_reservation(struct call *call)
{
	struct sep_reserve *request = &call->argument.reserve;
	unsigned int hardware = ONE_OF(1, 1, 2, 3, 8, SEP_MAX_EVENTS - 2), count = 0;

	request->engine = SEP_ENGINE_DIRECT + below(3);
	while (request->engine != SEP_ENGINE_TIMER && count < hardware)
		call->events[count++] = hardware_event(request->engine);
	if (!count || one_in(4))
		call->events[count++] = (struct sep_event){
			.kind = SEP_EVENT_CLOCK,
			.flags = 1 + below(3),
			.period = ONE_OF(SEP_MIN_CLOCK_PERIOD, 10000000, SEP_MAX_PERIOD),
		};
	if (one_in(4))
		call->events[count++] = (struct sep_event){
			.kind = SEP_EVENT_SWITCH,
			.flags = SEP_EVENT_KERNEL,
			.period = 1,
		};
	if (one_in(4))
		corrupt(&call->events[below(count)], sizeof(struct sep_event), 0, 0);

	request->flags = below(2) | (one_in(2) ? SEP_RESERVE_FIT_RINGS : 0);
	if (one_in(2))
		random_target(call);
	request->events = one_in(32) ? bad_address() : (uintptr_t)call->events;
	request->nr_events = count;
	request->ring_size = SEP_MIN_RING_SIZE << below(4);
	request->max_frames = ONE_OF(0, 1, 16, SEP_MAX_FRAMES);
	request->stack_size = request->max_frames && one_in(3) ? 8 * below(2048) : 0;
	request->flags |= one_in(request->stack_size ? 4 : 32) ? SEP_RESERVE_RULES : 0;
	request->flags |= one_in(8) ? SEP_RESERVE_SCRIPTS : 0;
	memset(request->label, 'l', below(SEP_LABEL_LEN + 1));
	if (one_in(4)) {
		for (size_t i = 0; i < LENGTH(call->cpus); i++)
			call->cpus[i] = any();
		request->cpus = one_in(8) ? bad_address() : (uintptr_t)call->cpus;
		request->cpus_size = below(sizeof(call->cpus) + 1);
	}
	if (one_in(4))
		corrupt(request, one_in(2) ? offsetof(struct sep_reserve, label) : sizeof(*request),
			offsetof(struct sep_reserve, events),
			offsetof(struct sep_reserve, nr_events));
}

void random_call(struct call *call, unsigned long command)
{
	union argument *argument = &call->argument;

	memset(argument, 0, sizeof(*argument));
	switch (command) {
	case SEP_IOC_RESERVE:
		random_reservation(call);
		break;
	case SEP_IOC_SYNC:
		argument->sync.flags = below(4);
		if (one_in(4))
			corrupt(argument, sizeof(argument->sync), 0, 0);
		break;
	case SEP_IOC_REVOKE:
		argument->revoke.id = one_in(4) ? any() : total("newest_id") - below(3);
		break;
	case SEP_IOC_DEADLINE:
		argument->deadline.time = ONE_OF(0, any(), (now_us() + below(200000)) * 1000);
		break;
	case SEP_IOC_SYMBOL:
		argument->symbol.address = ONE_OF(any(), bad_address(),
						  0xffffffff81000000 + below(16 << 20),
						  0xffffffffa0000000 + below(1 << 20));
		break;
	default:
		argument->buffer.data = one_in(8) ? bad_address() : (uintptr_t)call->answer;
		argument->buffer.size = ONE_OF(ANSWER_SIZE, ANSWER_SIZE, below(ANSWER_SIZE),
					       below(256), SEP_MAX_BUFFER_SIZE + 1, UINT32_MAX);
		argument->buffer.reserved = one_in(16);
	}
}
