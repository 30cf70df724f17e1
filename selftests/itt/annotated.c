// SPDX-License-Identifier: GPL-2.0
/*
 * annotated SHAPE [NUMBER]: a program that is annotated for VTune, built against the real ittapi.
 * Its work is in functions whose names say where their samples belong.
 */
#include <ittnotify.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define MS 1000000L

static __itt_domain *domain;
static long number;
static char **rest;

static long now(clockid_t clock)
{
	struct timespec time;

	clock_gettime(clock, &time);
	return time.tv_sec * 1000 * MS + time.tv_nsec;
}

/* NAME(steps) takes some microseconds for 1000 steps, and NAME_for() that much CPU time. */
#define WORK(name)								\
	static __attribute__((noipa)) void name(long steps)			\
	{									\
		for (long i = 0; i < 3 * steps; i++)				\
			__asm__ volatile("");					\
	}									\
										\
	static __attribute__((unused)) void name##_for(long ms)			\
	{									\
		for (long end = now(CLOCK_THREAD_CPUTIME_ID) + ms * MS;		\
		     now(CLOCK_THREAD_CPUTIME_ID) < end;)			\
			name(100000);						\
	}

WORK(wanted)
WORK(unwanted)
WORK(in_outer)
WORK(in_inner)
WORK(in_first)
WORK(in_both)
WORK(in_second)
WORK(outside)

static void begin(const char *name)
{
	__itt_task_begin(domain, __itt_null, __itt_null, __itt_string_handle_create(name));
}

static void end(void)
{
	__itt_task_end(domain);
}

static __itt_id id_of(long value)
{
	return __itt_id_make(domain, value);
}

static void begin_overlapped(const char *name, long id)
{
	__itt_task_begin_overlapped(domain, id_of(id), __itt_null,
				    __itt_string_handle_create(name));
}

static void run_threads(long count, void *(*run)(void *))
{
	pthread_t threads[count];

	for (long i = 0; i < count; i++)
		if (pthread_create(&threads[i], NULL, run, (void *)i))
			abort();
	for (long i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
}

/* Says that it has come this far, and waits for a line. */
static void step(void)
{
	puts("step");
	fflush(stdout);
	getchar();
}

/* Windows of some microseconds. It prints their number, and bounds on their whole length. */
static void windows(void)
{
	long stop = now(CLOCK_THREAD_CPUTIME_ID) + number * MS, count = 0, least = 0, most = 0;

	for (; count % 100 || now(CLOCK_THREAD_CPUTIME_ID) < stop; count++) {
		most -= now(CLOCK_MONOTONIC);
		__itt_resume();
		least -= now(CLOCK_MONOTONIC);
		wanted(10000);
		least += now(CLOCK_MONOTONIC);
		__itt_pause();
		most += now(CLOCK_MONOTONIC);
		unwanted(10000);
	}
	printf("%ld %ld %ld\n", count, least, most);
}

static void phases(void)
{
	unwanted_for(50);
	__itt_resume();
	wanted_for(number);
	__itt_pause_scoped(__itt_collection_scope_offload);
	wanted_for(number);
	__itt_pause_scoped(__itt_collection_scope_host);
	unwanted_for(200);
}

static void across_a_pause(void)
{
	begin("around");
	wanted_for(20);
	__itt_pause();
	begin("within");
	usleep(100000);
	end();
	__itt_resume();
	end();
}

static _Atomic long waiter;

static int is_asleep(long tid)
{
	char path[64], state = 0;
	FILE *file;

	snprintf(path, sizeof(path), "/proc/self/task/%ld/stat", tid);
	file = fopen(path, "r");
	if (!file || fscanf(file, "%*d %*s %c", &state) != 1)
		abort();
	fclose(file);
	return state == 'S';
}

static __attribute__((noipa)) void *wait_for_lock(void *lock)
{
	waiter = syscall(SYS_gettid);
	pthread_mutex_lock(lock);
	pthread_mutex_unlock(lock);
	return NULL;
}

/* A thread blocks in a pause, and stays blocked through three windows. */
static void blocked(void)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	pthread_t thread;

	__itt_pause();
	pthread_mutex_lock(&lock);
	if (pthread_create(&thread, NULL, wait_for_lock, &lock))
		abort();
	do
		usleep(1000);
	while (!waiter || !is_asleep(waiter));
	printf("%ld\n", waiter);
	for (int i = 0; i < 3; i++) {
		__itt_resume();
		wanted_for(10);
		__itt_pause();
	}
	pthread_mutex_unlock(&lock);
	pthread_join(thread, NULL);
}

static void overflow(void)
{
	__itt_pause();
	step();
	unwanted_for(200);
	step();
}

static void detach(void)
{
	begin("cut");
	wanted_for(30);
	__itt_detach();
	__itt_resume();
	unwanted_for(30);
	end();
	step();
}

/* The test resumes and pauses from outside too. */
static void stepped(void)
{
	__itt_pause();
	unwanted_for(20);
	step();
	in_first_for(20);
	__itt_pause();
	unwanted_for(20);
	__itt_resume();
	step();
	unwanted_for(20);
	__itt_resume();
	in_second_for(20);
}

/* It prints the rounds, and bounds on the whole length of "inner". */
static void nested(void)
{
	long stop = now(CLOCK_THREAD_CPUTIME_ID) + number * MS, count = 0, least = 0, most = 0;

	for (; count % 100 || now(CLOCK_THREAD_CPUTIME_ID) < stop; count++) {
		begin("outer");
		in_outer(2000);
		most -= now(CLOCK_MONOTONIC);
		begin("inner");
		least -= now(CLOCK_MONOTONIC);
		in_inner(2000);
		least += now(CLOCK_MONOTONIC);
		end();
		most += now(CLOCK_MONOTONIC);
		end();
		outside(2000);
	}
	printf("%ld %ld %ld\n", count, least, most);
}

static void *end_second(void *unused)
{
	outside_for(20);
	__itt_task_end_overlapped(domain, id_of(2));
	return unused;
}

static void overlapped(void)
{
	__itt_event event = __itt_event_create("event and more", 5);

	begin_overlapped("first", 1);
	in_first_for(20);
	begin_overlapped("second", 2);
	in_both_for(20);
	__itt_task_end_overlapped(domain, id_of(1));
	in_second_for(20);
	run_threads(1, end_second);
	outside_for(20);
	__itt_event_start(event);
	wanted_for(20);
	__itt_event_end(event);
	__itt_task_begin_fn(domain, __itt_null, __itt_null, usleep);
	end();
}

static void *work_in_frame(void *unused)
{
	in_inner_for(10);
	return unused;
}

static void frames(void)
{
	__itt_domain *late = __itt_domain_create("late");
	__itt_timestamp start = __itt_get_timestamp();

	for (int i = 0; i < 3; i++) {
		__itt_frame_begin_v3(domain, NULL);
		__itt_frame_begin_v3(domain, NULL);
		run_threads(1, work_in_frame);
		__itt_frame_end_v3(domain, NULL);
		outside_for(10);
	}
	__itt_frame_submit_v3(late, NULL, start, start + 5 * MS);
	__itt_region_begin(domain, id_of(1), __itt_null, __itt_string_handle_create("part"));
	wanted_for(20);
	__itt_region_end(domain, id_of(1));
}

static void *named_worker(void *index)
{
	char name[64];

	sprintf(name, "a worker with a long name, number %ld", (long)index);
	__itt_thread_set_name(name);
	begin("job");
	wanted_for(20 * ((long)index + 1));
	end();
	return NULL;
}

static void named_threads(void)
{
	__itt_thread_set_name("boss");
	outside_for(20);
	run_threads(2, named_worker);
}

static void *brief_worker(void *unused)
{
	begin("brief");
	end();
	begin("left open");
	return unused;
}

static void brief_threads(void)
{
	for (long i = 0; i < number / 300; i++)
		run_threads(300, brief_worker);
}

static void *call_fast(void *unused)
{
	__itt_string_handle *name = __itt_string_handle_create("fast");

	for (long i = 0; i < number; i++) {
		__itt_task_begin(domain, __itt_null, __itt_null, name);
		__itt_task_end(domain);
	}
	return unused;
}

static void flood(void)
{
	begin("ready");
	end();
	step();
	run_threads(3, call_fast);
	__itt_pause();
	unwanted_for(20);
	__itt_resume();
	puts("done");
}

static void one_task(void)
{
	begin("one");
	wanted_for(number);
	end();
}

/* A forked child, and then another program in this process. */
static void family(void)
{
	begin("parent");
	if (!fork()) {
		outside_for(20);
		begin("child");
		in_inner_for(20);
		end();
		_exit(0);
	}
	wait(NULL);
	in_outer_for(20);
	execv(rest[0], rest);
}

static void unbalanced(void)
{
	__itt_domain *other = __itt_domain_create("other");
	__itt_domain *off = __itt_domain_create("off");

	off->flags = 0;
	__itt_task_begin(off, __itt_null, __itt_null, __itt_string_handle_create("disabled"));
	end();
	__itt_task_end_overlapped(domain, id_of(9));
	begin("first");
	__itt_task_begin(other, __itt_null, __itt_null, __itt_string_handle_create("second"));
	end();
	in_second_for(20);
	__itt_task_end(other);
	for (int i = 0; i < 300; i++)
		begin("deep");
	in_inner_for(20);
	for (int i = 0; i < 300; i++)
		end();
	begin("killed");
	wanted_for(20);
	raise(SIGKILL);
}

static void names(void)
{
	for (char **name = rest; *name; name++) {
		__itt_thread_set_name(*name);
		begin(*name);
		wanted_for(number);
		end();
	}
	begin(NULL);
	end();
}

static void many_names(void)
{
	char name[32];

	for (long i = 0; i < number; i++) {
		sprintf(name, "step %ld", i);
		begin(name);
		end();
	}
}

static void sleeper(void)
{
	for (int i = 0; i < 5; i++) {
		begin("asleep");
		usleep(10000);
		end();
		begin("awake");
		wanted_for(10);
		end();
		outside_for(10);
	}
}

static void long_run(void)
{
	__itt_thread_set_name("runner");
	begin("whole");
	begin("early");
	unwanted_for(20);
	end();
	usleep(number * 1000);
	begin("late");
	wanted_for(20);
	end();
	puts("step");
	fflush(stdout);
	while (!poll(&(struct pollfd){ .events = POLLIN }, 1, 20))
		in_outer_for(2);
	end();
}

/* It truncates the shared memory if it can, and then fills it with noise. */
static void vandal(void)
{
	FILE *maps = fopen("/proc/self/maps", "r");
	char line[512], path[64];
	unsigned long start = 0, stop = 0;

	begin("before");
	end();
	while (fgets(line, sizeof(line), maps))
		if (strstr(line, "memfd:sep-itt") && sscanf(line, "%lx-%lx", &start, &stop) == 2)
			break;
	sprintf(path, "/proc/self/map_files/%lx-%lx", start, stop);
	printf("%s\n", truncate(path, 0) ? "refused" : "truncated");
	for (unsigned int *word = (void *)start; word < (unsigned int *)start + 100000; word++)
		*word = rand() % 2 ? rand() : rand() % 8000;
}

/* Each kind of call, for the benchmark: its CPU time in nanoseconds. */
static void cost(void)
{
	__itt_string_handle *name = __itt_string_handle_create("cost");
	long start;

#define TIME(label, ...)								\
	do {										\
		start = now(CLOCK_THREAD_CPUTIME_ID);					\
		for (long i = 0; i < number; i++) {					\
			__VA_ARGS__;							\
		}									\
		printf("%s\t%f\n", label,						\
		       (double)(now(CLOCK_THREAD_CPUTIME_ID) - start) / 2 / number);	\
	} while (0)

	TIME("task", __itt_task_begin(domain, __itt_null, __itt_null, name); end());
	TIME("task, with its name looked up", begin("at::native::convolution_backward"); end());
	TIME("overlapped task", __itt_task_begin_overlapped(domain, id_of(i), __itt_null, name);
	     __itt_task_end_overlapped(domain, id_of(i)));
	TIME("frame", __itt_frame_begin_v3(domain, NULL); __itt_frame_end_v3(domain, NULL));
	TIME("pause or resume", __itt_pause(); __itt_resume());
}

#define SHAPE(function) { #function, function }

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} shapes[] = {
		SHAPE(windows), SHAPE(phases), SHAPE(across_a_pause), SHAPE(detach), SHAPE(stepped),
		SHAPE(nested), SHAPE(overlapped), SHAPE(frames), SHAPE(named_threads),
		SHAPE(brief_threads), SHAPE(flood), SHAPE(one_task), SHAPE(family),
		SHAPE(unbalanced), SHAPE(names), SHAPE(many_names), SHAPE(sleeper), SHAPE(long_run),
		SHAPE(blocked), SHAPE(overflow), SHAPE(vandal), SHAPE(cost), {}
	};

	domain = __itt_domain_create("test");
	number = argc > 2 ? atol(argv[2]) : 0;
	rest = argv + 3;
	for (size_t i = 0; argc > 1 && shapes[i].name; i++) {
		if (!strcmp(argv[1], shapes[i].name)) {
			shapes[i].run();
			return 0;
		}
	}
	return 2;
}
