// SPDX-License-Identifier: GPL-2.0
#include "export/perf_script.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>

#include "base/text.h"
#include "export/export.h"
#include "export/perf_replay.h"
#include "profile/script_view.h"
#include "uapi/sepdrv.h"

enum script_field { COMM, PID, TID, CPU, TIME, PERIOD, EVENT, ADDR, WEIGHT, IP, SYM, DSO, BRSTACK };

static const char *const script_fields[] = {
	"comm", "pid", "tid", "cpu", "time", "period", "event", "addr", "weight", "ip", "sym",
	"dso", "brstack",
};

#define USUAL_FIELDS "comm,pid,tid,cpu,time,period,event,ip,sym,dso"

struct script {
	struct profile *profile;
	FILE *out;
	bool has[ARRAY_SIZE(script_fields)];
	bool mappings, stacks;
	/*
	 * llvm-profgen rejects a line of branches that starts with an event's name. So if all
	 * samples are of one event, the name goes on the lines of the mappings instead.
	 */
	bool event_apart;
	uint64_t first_event;
};

static int parse_fields(struct script *script, const char *fields, struct error *err)
{
	for (const char *at = fields;; at++) {
		char __autofree *word = xstrndup(at, strcspn(at, ","));
		size_t field = 0;

		while (field < ARRAY_SIZE(script_fields) && !keyword_is(script_fields[field], word))
			field++;
		if (field == ARRAY_SIZE(script_fields))
			return error_set(err, STATUS_USAGE,
					 "-perf-script has no field %s. It takes some of %s,addr,weight,brstack.",
					 quoted(word), USUAL_FIELDS);
		script->has[field] = true;
		at += strlen(word);
		if (!*at)
			return 0;
	}
}

int script_check(const char *fields, struct error *err)
{
	return parse_fields(&(struct script){}, fields, err);
}

static void put_text(const struct script *script, const char *format, const char *text)
{
	char __autofree *escaped = text_escape(text);

	fprintf(script->out, format, escaped);
}

static void put_task(const struct script *script, const struct replay_sample *sample)
{
	const bool *has = script->has;
	FILE *out = script->out;

	if (has[COMM])
		put_text(script, script->stacks ? "%s " : "%16s ",
			 or_unknown(sample->thread->name));
	if (has[PID] && has[TID])
		fprintf(out, "%5" PRIu64 "/%-5u ", sample->process->pid, sample->thread->tid);
	else if (has[PID] || has[TID])
		fprintf(out, "%5" PRIu64 " ",
			has[PID] ? sample->process->pid : sample->thread->tid);
	if (has[CPU])
		fprintf(out, "[%03d] ", sample->cpu);
	if (has[TIME])
		fprintf(out, "%5" PRIu64 ".%06" PRIu64 ": ", sample->time / NSEC_PER_SEC,
			sample->time % NSEC_PER_SEC / 1000);
}

static void put_event(const struct script *script, const struct replay_sample *sample)
{
	put_text(script, "%s: ", script->profile->events.items[sample->row->event].name);
}

static void put_mapping(void *context, const struct replay_sample *sample,
			const struct tb7_mapping *mapping)
{
	const struct script *script = context;
	const struct tb7_module *module = &script->profile->modules.items[mapping->module];

	if (!script->mappings)
		return;
	put_task(script, sample);
	if (script->event_apart)
		put_event(script, sample);
	fprintf(script->out, "PERF_RECORD_MMAP2 %" PRIu64 "/%u: ", sample->process->pid,
		sample->thread->tid);
	fprintf(script->out, "[%#" PRIx64 "(%#" PRIx64 ") @ %#" PRIx64 " 00:00 %" PRIu64 " 0]: ",
		mapping->start, mapping->length, mapping->offset, module->inode);
	put_text(script, "r-xp %s\n", replay_module_name(module));
}

static void put_frame(const struct script *script, const struct replay_frame *frame)
{
	struct profile *profile = script->profile;
	const struct profile_location *location = &profile->locations.items[frame->location];

	if (script->has[IP])
		fprintf(script->out, "%16" PRIx64, frame->address);
	if (script->has[SYM])
		put_text(script, " %s", profile_function_name(profile, location->function));
	if (script->has[DSO])
		put_text(script, " (%s)",
			 replay_module_name(&profile->modules.items[location->module]));
}

static void put_branch(const struct script *script, const struct replay_branch *branch)
{
	int guess = branch->flags & SEP_JUMP_MISPREDICTED ? 'M' :
		    branch->flags & SEP_JUMP_PREDICTED ? 'P' : '-';

	fprintf(script->out, " 0x%" PRIx64 "/0x%" PRIx64 "/%c/-/-/%u ", branch->from.address,
		branch->to.address, guess, branch->cycles);
}

static void put_sample(void *context, const struct replay_sample *sample)
{
	const struct script *script = context;
	const bool *has = script->has;
	FILE *out = script->out;

	put_task(script, sample);
	if (has[PERIOD])
		fprintf(out, "%10" PRIu64 " ", sample->period);
	if (has[EVENT] && !script->event_apart)
		put_event(script, sample);
	if (has[ADDR])
		fprintf(out, "%16" PRIx64, sample->row->address);
	if (has[WEIGHT])
		fprintf(out, "%16" PRIu64, sample->row->weight);
	if (script->stacks) {
		array_for_each(frame, &sample->frames) {
			fputs("\n\t", out);
			put_frame(script, frame);
		}
		fputc('\n', out);
	} else if (has[IP] || has[SYM] || has[DSO]) {
		fputc(' ', out);
		put_frame(script, &sample->frames.items[0]);
	}
	for (size_t i = 0; has[BRSTACK] && i < sample->branches.count; i++)
		put_branch(script, &sample->branches.items[i]);
	fputc('\n', out);
}

static void note_events(void *context, const struct tb7_sample *samples, size_t count)
{
	struct script *script = context;

	for (size_t i = 0; i < count; i++) {
		if (script->first_event == UINT64_MAX)
			script->first_event = samples[i].event;
		script->event_apart &= samples[i].event == script->first_event;
	}
}

/* Without export->fields: perf's usual ones, and no lines for mappings. It needs no view. */
int export_script(const struct export *export, struct error *err)
{
	struct profile *profile = export->profile;
	struct script script = { profile, export->out, .mappings = export->fields,
				 .first_event = UINT64_MAX };
	struct replay_ops ops = { .map = put_mapping, .sample = put_sample };
	const bool *has = script.has;

	if (parse_fields(&script, export->fields ?: USUAL_FIELDS, err))
		return -1;
	script.stacks = has[IP] && profile_has_callers(profile);
	script.event_apart = has[EVENT] && has[BRSTACK];
	if (script.event_apart && profile_each_sample(profile, note_events, &script, err))
		return -1;
	ops.one_space = has[BRSTACK] && !has[PID] && !has[TID];
	return replay_run(profile, &ops, &script, err);
}

int script_write(int fd, const char *path, const char *fields, bool native, int out,
		 struct error *err)
{
	struct export export = { .profile = profile_open(fd, path, err), .fields = fields };
	int result;

	if (!export.profile)
		return -1;
	script_view_set(export.profile, native);
	export.out = fdopen(fcntl(out, F_DUPFD_CLOEXEC, 0), "w");
	result = export.out ? export_script(&export, err) : 0;
	if (!result && (!export.out || fflush(export.out) || ferror(export.out)))
		result = error_set(err, STATUS_FAILED,
				   "cannot write the listing of %s: %s. 'sep -export script' writes it again.",
				   quoted(path), strerror(errno));
	if (export.out)
		fclose(export.out);
	profile_free(export.profile);
	return result;
}
