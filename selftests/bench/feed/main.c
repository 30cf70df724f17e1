// SPDX-License-Identifier: GPL-2.0
/*
 * feed FILE none|fp|dwarf CPUS RUN_MS LIFE_MS [own-files]
 *
 * Collects from a made-up machine into FILE, and prints what that cost the collector, as JSON.
 */
#include <err.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>

#include "bench/feed/device.h"
#include "bench/feed/workload.h"
#include "collect/pipeline.h"
#include "source/engine.h"

#define TICK_NS		(10 * NSEC_PER_MSEC)
#define FLUSH_NS	(500 * NSEC_PER_MSEC)
#define NR_READINGS	10
#define STACK_SIZE	(64U << 10)	/* as -stack-size is by default */

static struct error failure;

static void must(bool succeeded)
{
	if (!succeeded)
		errx(1, "%s", failure.text);
}

static uint64_t argument(const char *text)
{
	uint64_t value;

	if (!parse_u64(text, &value) || !value)
		errx(2, "%s is not a positive number", text);
	return value;
}

static double cpu_seconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static long status_kib(const char *field)
{
	char status[4096];

	read_text("/proc/self/status", status, sizeof(status));
	return strtol(strstr(status, field) + strlen(field), NULL, 10);
}

static void open_pipeline(struct pipeline *pipeline, const struct workload *workload,
			  const char *path)
{
	static const struct sep_info info = { .features = SEP_FEATURE_SYMBOLS | SEP_FEATURE_MAPS };
	int fd = open(path, O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
	static struct request request;
	struct source *source;

	if (fd < 0)
		err(1, "%s", path);
	request.stacks = workload->stacks;
	request.stack_size = request.stacks == STACKS_DWARF ? STACK_SIZE : 0;
	for (unsigned int cpu = 0; cpu < workload->nr_cpus; cpu++)
		request.cpus.bits[cpu / 64] |= UINT64_C(1) << cpu % 64;
	must(!events_parse(&request.events, EVENTS_DEFAULT, &failure));
	events_set_periods(&request.events, WORKLOAD_RATE, 3000000);
	source = sepdrv_source_open(SEP_ENGINE_DIRECT, &(struct selection){
		.request = &request, .targets = &(struct pids){}, .info = info,
		.device = device_create(workload->nr_cpus) }, &request.events, &failure);
	must(source && !pipeline_prepare(pipeline, &request, source, 0, &failure) &&
	     !pipeline_open(pipeline, fd, device_time, &failure));
}

/* Drains and flushes when session.c would. Gives the CPU time of that alone. */
static double collect(struct pipeline *pipeline, struct workload *workload, uint64_t until)
{
	double seconds = 0;

	while (device_time < until) {
		bool woken, due;

		device_time += TICK_NS;
		workload_run(workload);
		woken = device_woke();
		due = device_time % FLUSH_NS == 0;
		if (!woken && !due)
			continue;
		seconds -= cpu_seconds();
		if (woken)
			pipeline_drain(pipeline);
		if (due)
			must(!pipeline_flush(pipeline, &failure));
		seconds += cpu_seconds();
	}
	return seconds;
}

int main(int argc, char **argv)
{
	uint64_t start = device_time, length;
	struct workload workload = {};
	struct pipeline pipeline;
	double seconds = 0;

	if (argc < 6 || argc > 7 || argument(argv[3]) > CPUS_MAX)
		errx(2, "usage: feed FILE none|fp|dwarf CPUS RUN_MS LIFE_MS [own-files]");
	workload.stacks = !strcmp(argv[2], "dwarf") ? STACKS_DWARF :
			  !strcmp(argv[2], "fp") ? STACKS_FP : STACKS_NONE;
	workload.own_files = argc == 7;
	workload.nr_cpus = (unsigned int)argument(argv[3]);
	length = argument(argv[4]) * NSEC_PER_MSEC;
	workload.life_ns = argument(argv[5]) * NSEC_PER_MSEC;
	workload_start(&workload);
	open_pipeline(&pipeline, &workload, argv[1]);

	printf("{\"own_kib\": [");
	for (uint64_t reading = 1; reading <= NR_READINGS; reading++) {
		seconds += collect(&pipeline, &workload, start + length * reading / NR_READINGS);
		printf("%ld%s", status_kib("RssAnon:"), reading < NR_READINGS ? ", " : "], ");
	}
	seconds -= cpu_seconds();
	pipeline_close(&pipeline, device_time);
	must(!pipeline_flush(&pipeline, &failure));
	seconds += cpu_seconds();
	must(!pipeline_finish(&pipeline, &pipeline.segment, "duration", false, &failure));
	printf("\"ring_size\": %" PRIu32 ", ", device_ring_size);
	printf("\"peak_kib\": %ld, \"seconds\": %f, ", status_kib("VmHWM:"), seconds);
	printf("\"samples\": %" PRIu64 ", \"processes\": %" PRIu64 "}\n", workload.samples,
	       workload.processes);
	return 0;
}
