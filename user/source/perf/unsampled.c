// SPDX-License-Identifier: GPL-2.0
/*
 * A thread's own counter starts a whole period from its first sample, on each CPU, so what the
 * thread does after its last sample there is counted and never sampled. For a long thread that is
 * mere rounding; a brief one can have no sample at all.
 *
 * A clock has other reasons to count more than it samples: it runs on in a mode that is not
 * sampled, and while a hypervisor has the CPU. So it owes no more than its threads can explain.
 */
#include "collect/perfledger.h"

#include <errno.h>
#include <math.h>
#include <signal.h>
#include <sys/param.h>
#include <sys/resource.h>

#include "collect/perfread.h"
#include "collect/procsnap.h"

#define THREAD_PERIODS	2.0	/* the most that one thread is taken to leave unsampled */
/* Less than either of these is rounding. */
#define LEAST_PERIODS	16
#define LEAST_SHARE	0.02
#define BEHIND_SHARE	0.05
#define FADING		(15.0 / 16)	/* of what is recent, at each routine settlement */
/* /proc gives the time of children in hundredths of a second, twice. */
#define LEAST_HIDDEN_NS	(30 * (int64_t)NSEC_PER_MSEC)
#define OUTSIDE_AGE	8
#define LATE_NS		(NSEC_PER_SEC / 2)

void perf_ledger_init(struct perf_ledger *ledger)
{
	ledger->booked = xcalloc(ledger->rings->count, sizeof(*ledger->booked));
}

void perf_ledger_free(struct perf_ledger *ledger)
{
	free(ledger->booked);
}

static const struct sep_event *spec_of(const struct perf_ledger *ledger, unsigned int event)
{
	return &ledger->plan->events->events[event].spec;
}

static void inject(struct perf_ring *ring, unsigned int event, const struct perf_life *life,
		   uint64_t time)
{
	struct sep_sample sample = {
		.head = { SEP_RECORD_SAMPLE, SAMPLE_UNSAMPLED, sizeof(sample), time, life->pid,
			  life->tid },
		.event = (uint16_t)event,
	};

	perf_read_inject(ring, &sample.head);
}

/* Less for a clock of one mode, since time in the other would fill whatever is allowed. */
static double thread_periods(const struct perf_ledger *ledger, const struct sep_event *spec)
{
	const uint32_t modes = SEP_EVENT_USER | SEP_EVENT_KERNEL;
	bool both_modes = (spec->flags & modes) == modes && ledger->plan->rights.kernel;

	return both_modes || spec->kind != SEP_EVENT_CLOCK ? THREAD_PERIODS : 1;
}

static double weight_of(const struct perf_ledger *ledger, const struct perf_life *life,
			const struct sep_event *spec)
{
	double most = thread_periods(ledger, spec);

	if (spec->kind != SEP_EVENT_CLOCK)
		return most;
	return MIN((double)life->length / (double)spec->period, most);
}

static double weigh_brief(const struct perf_ledger *ledger, const struct sep_event *spec)
{
	double sum = 0;

	for (size_t i = 0; i < ledger->tasks->brief.count; i++)
		sum += weight_of(ledger, &ledger->tasks->brief.items[i], spec);
	return sum;
}

static struct perf_ring *first_sampled(const struct perf_ledger *ledger)
{
	for_each_ring(ring, ledger->rings)
		if (ring->sampled)
			return ring;
	return ledger->rings->items;
}

/* Deals @count periods out to the threads that have just ended, and to the CPUs, by @lacks. */
static void show(struct perf_ledger *ledger, unsigned int event, uint64_t count,
		 const double *lacks, uint64_t time)
{
	const struct sep_event *spec = spec_of(ledger, event);
	const struct perf_life *lives = ledger->tasks->brief.items;
	uint32_t target = (uint32_t)pids_first(ledger->targets);
	struct perf_life whole = { target, target, 0 };
	double all_lives = weigh_brief(ledger, spec), all_cpus = 0, of_lives = 0, of_cpus = 0;
	size_t life = 0, cpu = 0;

	for (size_t i = 0; i < ledger->rings->count; i++)
		all_cpus += lacks[i];
	for (uint64_t i = 0; i < count; i++) {
		double place = ((double)i + 0.5) / (double)count;

		while (life < ledger->tasks->brief.count && of_lives < place * all_lives)
			of_lives += weight_of(ledger, &lives[life++], spec);
		while (cpu < ledger->rings->count && of_cpus < place * all_cpus)
			of_cpus += lacks[cpu++];
		inject(cpu ? &ledger->rings->items[cpu - 1] : first_sampled(ledger), event,
		       life ? &lives[life - 1] : &whole, time);
	}
}

static double most_owed(const struct perf_ledger *ledger, unsigned int event)
{
	const struct sep_event *spec = spec_of(ledger, event);
	uint64_t nr_long = ledger->tasks->nr_seen - ledger->tasks->nr_brief;

	if (spec->kind != SEP_EVENT_CLOCK)
		return INFINITY;
	return ledger->accounts[event].of_brief + thread_periods(ledger, spec) * (double)nr_long;
}

/* Also gives the periods that each CPU has come to lack since the last time. */
static void book(struct perf_ledger *ledger, unsigned int event,
		 int64_t (*unsampled)[SEP_MAX_EVENTS], double *lacks)
{
	struct perf_account *account = &ledger->accounts[event];
	const struct sep_event *spec = spec_of(ledger, event);
	double period = (double)spec->period, counted = 0;

	for_each_ring(ring, ledger->rings) {
		int64_t *booked = &ledger->booked[ring->cpu][event];
		double more = (double)(unsampled[ring->cpu][event] - *booked) / period;

		*booked = unsampled[ring->cpu][event];
		account->owed += more;
		lacks[ring->cpu] = MAX(more, 0);
		counted += (double)ring->totals.counts[event] / period;
	}
	account->recent += counted - account->counted;
	account->counted = counted;
	account->of_brief += weigh_brief(ledger, spec);
	account->owed = MIN(account->owed, most_owed(ledger, event));
}

static bool matters(double part, double whole, double share)
{
	return part >= LEAST_PERIODS && part >= share * whole;
}

static uint64_t take_due(struct perf_account *account, enum perf_occasion occasion)
{
	double due = MIN(account->owed, account->of_brief);

	if (occasion == SETTLE_END && matters(account->owed, account->counted, LEAST_SHARE))
		due = account->owed;
	else if (occasion != SETTLE_BRIEF && !account->showing &&
		 !matters(due, account->recent, LEAST_SHARE))
		due = 0;
	due = floor(MAX(due, 0));
	account->showing = due > 0;
	account->owed -= due;
	if (account->showing)
		account->of_brief = MIN(account->of_brief - due, 1);
	account->of_brief = MAX(account->of_brief, 0);
	if (occasion == SETTLE_ROUTINE) {
		account->of_brief *= FADING;
		account->recent *= FADING;
	}
	return (uint64_t)due;
}

static uint64_t time_of_our_children(void)
{
	struct rusage usage = {};

	getrusage(RUSAGE_CHILDREN, &usage);
	return (uint64_t)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * NSEC_PER_SEC +
	       (uint64_t)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) * 1000;
}

static int compare_pids(const void *a, const void *b)
{
	return *(const pid_t *)a - *(const pid_t *)b;
}

/* The CPU time of the targets and their descendants, living or waited for. */
static uint64_t time_of_targets(struct perf_ledger *ledger)
{
	struct pids tree = {};
	uint64_t sum = 0;

	for (size_t i = 0; i < ledger->targets->count; i++)
		procsnap_tree(ledger->targets->items[i], &tree);
	array_sort(tree.items, tree.count, sizeof(pid_t), compare_pids);
	for (size_t i = 0; i < tree.count; i++)
		if (!i || tree.items[i] != tree.items[i - 1])
			sum += procsnap_cpu_time(tree.items[i]);
	free(tree.items);
	if (!ledger->launched)
		return sum;
	if (kill(pids_first(ledger->targets), 0) && errno == ESRCH)
		return time_of_our_children() - ledger->reaped_ns;
	ledger->reaped_ns = time_of_our_children();
	return sum;
}

static void read_outside(struct perf_ledger *ledger)
{
	ledger->followed_ns = 0;
	for_each_ring(ring, ledger->rings)
		ledger->followed_ns += ring->followed_ns;
	ledger->outside = (int64_t)(time_of_targets(ledger) - ledger->followed_ns);
	ledger->age = 0;
}

void perf_ledger_start(struct perf_ledger *ledger)
{
	ledger->tasks->brief.count = 0;
	read_outside(ledger);
}

/* How many of the event a nanosecond of CPU time is; 0 if time does not tell. */
static double rate_of(struct perf_ledger *ledger, const struct sep_event *spec)
{
	if (spec->kind == SEP_EVENT_CLOCK)
		return 1;
	if (spec->kind != SEP_EVENT_GENERIC ||
	    (spec->config != SEP_GENERIC_CYCLES && spec->config != SEP_GENERIC_REF_CYCLES))
		return 0;
	ledger->nominal_khz = ledger->nominal_khz ?: events_measure_nominal_khz();
	return ledger->nominal_khz / 1e6;
}

static void show_hidden(struct perf_ledger *ledger, uint64_t time)
{
	struct perf_life life = { ledger->hidden_pid, ledger->hidden_pid, 0 };
	struct perf_ring *ring = first_sampled(ledger);

	for (unsigned int event = 0; event < ledger->plan->events->count; event++) {
		const struct sep_event *spec = spec_of(ledger, event);
		double count = (double)ledger->hidden * rate_of(ledger, spec);

		if (spec->kind == SEP_EVENT_CLOCK)
			ring->totals.counts[event] += (uint64_t)ledger->hidden;
		if (!ledger->plan->periods[event])
			continue;
		for (long left = lround(count / (double)spec->period); left > 0; left--)
			inject(ring, event, &life, time);
	}
	ledger->hidden = 0;
}

/*
 * A set-id program has no events until root has attached again, and for others never. The kernel
 * still adds up its time. The two measures drift apart, so they are compared only over short spans.
 */
static void settle_hidden(struct perf_ledger *ledger, uint64_t time)
{
	int64_t before = ledger->outside;
	uint64_t followed_ns = ledger->followed_ns;
	const struct perf_thread *thread;

	if (!ledger->targets->count || (!ledger->hidden_pid && ++ledger->age < OUTSIDE_AGE))
		return;
	read_outside(ledger);
	/* Long after a deadline, /proc also has what came since. */
	if (!ledger->hidden_pid || monotonic_ns() > time + LATE_NS)
		return;
	ledger->hidden = MAX(ledger->hidden + ledger->outside - before, -LEAST_HIDDEN_NS);
	if (ledger->hidden >= LEAST_HIDDEN_NS &&
	    (double)ledger->hidden >= LEAST_SHARE * (double)(ledger->followed_ns - followed_ns))
		show_hidden(ledger, time);
	thread = perf_tasks_find(ledger->tasks, ledger->hidden_pid);
	if (thread && !thread->ended)
		ledger->hidden_pid = 0;
}

void perf_ledger_settle(struct perf_ledger *ledger, enum perf_occasion occasion, uint64_t time)
{
	int64_t (*unsampled)[SEP_MAX_EVENTS] = xcalloc(ledger->rings->count, sizeof(*unsampled));
	double *lacks = xcalloc(ledger->rings->count, sizeof(*lacks));

	for_each_ring(ring, ledger->rings)
		perf_read_unsampled(ring, unsampled[ring->cpu]);
	for (unsigned int event = 0; event < ledger->plan->events->count; event++) {
		if (!ledger->plan->periods[event])
			continue;
		book(ledger, event, unsampled, lacks);
		show(ledger, event, take_due(&ledger->accounts[event], occasion), lacks, time);
	}
	ledger->tasks->brief.count = 0;
	if (occasion != SETTLE_BRIEF)
		settle_hidden(ledger, time);
	free(lacks);
	free(unsampled);
}

bool perf_ledger_is_behind(const struct perf_ledger *ledger)
{
	for (unsigned int event = 0; event < ledger->plan->events->count; event++)
		if (matters(ledger->accounts[event].owed, ledger->accounts[event].counted,
			    BEHIND_SHARE))
			return true;
	return false;
}
