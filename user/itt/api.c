// SPDX-License-Identifier: GPL-2.0
/* libsep-itt.so: the ITT functions that sep serves. Each becomes one struct itt_call. */
#include "itt/handles.h"
#include "itt/link.h"
#include "itt/rings.h"

#define UNUSED __attribute__((unused))

static void put(enum itt_op op, struct itt_domain *domain, struct itt_string *string, uint64_t id)
{
	rings_put(op, domain ? handles_name(domain->text, &domain->name) : ITT_NAME_NONE,
		  string ? handles_name(string->text, &string->name) : ITT_NAME_NONE, id);
}

static uint64_t fold_id(const struct itt_id *id)
{
	uint64_t folded = 0;

	for (int i = 0; id && i < 3; i++)
		folded = (folded ^ folded >> 32 ^ id->words[i]) * UINT64_C(0x9e3779b97f4a7c15);
	return folded;
}

static void on_pause(void)
{
	put(ITT_PAUSE, NULL, NULL, 0);
}

static void on_resume(void)
{
	put(ITT_RESUME, NULL, NULL, 0);
}

static void on_pause_scoped(unsigned int scope)
{
	if (scope & ITT_SCOPE_HOST)
		on_pause();
}

static void on_resume_scoped(unsigned int scope)
{
	if (scope & ITT_SCOPE_HOST)
		on_resume();
}

static void on_detach(void)
{
	put(ITT_DETACH, NULL, NULL, 0);
	link_request(ITT_WAKE);
}

static void on_thread_set_name(const char *text)
{
	if (text)
		rings_put(ITT_THREAD_NAME, ITT_NAME_NONE, handles_share(text, ITT_MAX_NAME), 0);
}

static void on_task_begin(struct itt_domain *domain, struct itt_id id UNUSED,
			  struct itt_id parent UNUSED, struct itt_string *name)
{
	put(ITT_NESTED_BEGIN, domain, name, 0);
}

static void on_task_begin_fn(struct itt_domain *domain, struct itt_id id UNUSED,
			     struct itt_id parent UNUSED, const void *function)
{
	put(ITT_NESTED_BEGIN, domain, handles_function(function), 0);
}

static void on_task_end(struct itt_domain *domain)
{
	put(ITT_NESTED_END, domain, NULL, 0);
}

static void on_task_begin_overlapped(struct itt_domain *domain, struct itt_id id,
				     struct itt_id parent UNUSED, struct itt_string *name)
{
	put(ITT_OVERLAPPED_BEGIN, domain, name, fold_id(&id));
}

static void on_task_end_overlapped(struct itt_domain *domain, struct itt_id id)
{
	put(ITT_OVERLAPPED_END, domain, NULL, fold_id(&id));
}

static int on_event_create(const char *text, int length)
{
	return text ? (int)handles_share(text, length > 0 ? (size_t)length : ITT_MAX_NAME) : 0;
}

/* An event is an overlapped task without a domain, of which each thread has one at a time. */
static int put_event(enum itt_op op, uint32_t event)
{
	rings_put(op, ITT_NAME_NONE, event, (uint64_t)rings_tid() << 32 | event);
	return 0;
}

static int on_event_start(int event)
{
	return put_event(ITT_OVERLAPPED_BEGIN, (uint32_t)event);
}

static int on_event_end(int event)
{
	return put_event(ITT_OVERLAPPED_END, (uint32_t)event);
}

static void on_frame_begin_v3(struct itt_domain *domain, const struct itt_id *id)
{
	put(ITT_FRAME_BEGIN, domain, NULL, fold_id(id));
}

static void on_frame_end_v3(struct itt_domain *domain, const struct itt_id *id)
{
	put(ITT_FRAME_END, domain, NULL, fold_id(id));
}

static void on_frame_begin(struct itt_domain *frame)
{
	on_frame_begin_v3(frame, NULL);
}

static void on_frame_end(struct itt_domain *frame)
{
	on_frame_end_v3(frame, NULL);
}

static void on_frame_submit_v3(struct itt_domain *domain, const struct itt_id *id UNUSED,
			       uint64_t begin, uint64_t end)
{
	if (end == ITT_NO_TIMESTAMP)
		end = rings_now();
	put(ITT_FRAME_SUBMIT, domain, NULL, end > begin ? end - begin : 0);
}

static void on_region_begin(struct itt_domain *domain, struct itt_id id,
			    struct itt_id parent UNUSED, struct itt_string *name)
{
	put(ITT_REGION_BEGIN, domain, name, fold_id(&id));
}

static void on_region_end(struct itt_domain *domain, struct itt_id id)
{
	put(ITT_REGION_END, domain, NULL, fold_id(&id));
}

#define SERVE_WITH(symbol, function)	{ "__itt_" #symbol, (itt_function)(function) }
#define SERVE(symbol)			SERVE_WITH(symbol, on_##symbol)

static const struct {
	const char *symbol;
	itt_function function;
} served[] = {
	SERVE(pause), SERVE(resume), SERVE(pause_scoped), SERVE(resume_scoped), SERVE(detach),
	SERVE(thread_set_name),
	SERVE(task_begin), SERVE(task_begin_fn), SERVE(task_end),
	SERVE(task_begin_overlapped), SERVE(task_end_overlapped),
	SERVE(event_create), SERVE(event_start), SERVE(event_end),
	SERVE(frame_begin_v3), SERVE(frame_end_v3), SERVE(frame_submit_v3),
	SERVE(frame_begin), SERVE(frame_end), SERVE_WITH(frame_create, handles_domain),
	SERVE(region_begin), SERVE(region_end),
	SERVE_WITH(domain_create, handles_domain),
	SERVE_WITH(string_handle_create, handles_string),
	SERVE_WITH(get_timestamp, rings_now),
	{}
};

static void attach(void)
{
	link_attach();
	if (link_memory)
		rings_open();
}

static itt_function choose_function(const struct itt_entry *entry, unsigned int groups)
{
	if (!link_memory || !(entry->group & groups))
		return entry->if_absent;
	for (size_t i = 0; served[i].symbol; i++)
		if (!strcmp(served[i].symbol, entry->symbol))
			return served[i].function;
	return entry->if_absent;
}

__attribute__((visibility("default")))
void itt_api_init(struct itt_client *client, unsigned int groups)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, attach);
	for (struct itt_entry *entry = client->entries; entry->symbol; entry++)
		*entry->pointer = choose_function(entry, groups);
}
