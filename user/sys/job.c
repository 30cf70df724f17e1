// SPDX-License-Identifier: GPL-2.0
#include "sys/job.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>
#include <xxhash.h>

#include "sys/procfs.h"

#define MOST_ENVIRONMENT	(4U << 20)
#define EXEC_POLL_US		500
#define EXEC_POLLS		400
#define MOST_WRAPPERS		16	/* processes between Hydra's proxy and a rank */
/* Slurm numbers the batch script, the shell of salloc and the like from here up. */
#define SLURM_SPECIAL_STEPS	0xfffffff0U

struct environment {
	const char *text;	/* NULL for our own */
	size_t size;
	pid_t pid;
};

/* "" if it is not set. */
static const char *variable(const struct environment *env, const char *name)
{
	size_t length = strlen(name);
	const char *end;

	if (!env->text)
		return getenv(name) ?: "";
	for (const char *at = env->text;
	     (end = memchr(at, 0, env->size - (size_t)(at - env->text))); at = end + 1)
		if (!strncmp(at, name, length) && at[length] == '=')
			return at + length + 1;
	return "";
}

static bool read_variable(const struct environment *env, const char *name, uint64_t *number)
{
	return parse_u64(variable(env, name), number);
}

static bool name_by_hash(struct job_rank *rank, const char *first, const char *second)
{
	uint32_t hash = XXH32(first, strlen(first), XXH32(second, strlen(second), 0));

	if (first[0] || second[0])
		snprintf(rank->job, sizeof(rank->job), "%08" PRIx32, hash);
	return rank->job[0];
}

/* The namespace of Open MPI 4 has only 16 bits of chance, and the key for transports has 128. */
static void name_pmix_job(struct job_rank *rank, const struct environment *env)
{
	name_by_hash(rank, variable(env, "PMIX_NAMESPACE"),
		     variable(env, "OMPI_MCA_orte_precondition_transports"));
}

/* As Slurm writes it: JOB.STEP */
static void name_slurm_step(struct job_rank *rank, const struct environment *env)
{
	uint64_t job, step;

	if (read_variable(env, "SLURM_JOB_ID", &job) && read_variable(env, "SLURM_STEP_ID", &step))
		snprintf(rank->job, sizeof(rank->job), "%" PRIu32 ".%" PRIu32, (uint32_t)job,
			 (uint32_t)step);
}

/* Hydra tells its ranks no name, but tells each of its proxies the address of mpiexec. */
static bool name_hydra_job(struct job_rank *rank, pid_t pid)
{
	static const char option[] = "\0--control-port";

	for (int i = 0; i < MOST_WRAPPERS && (pid = process_parent(pid)) > 0; i++) {
		char words[4096];
		int length = process_read(pid, "cmdline", words, sizeof(words));
		const char *found;

		if (length <= 0 || strcmp(lbasename(words), "hydra_pmi_proxy") != 0)
			continue;
		found = memmem(words, (size_t)length, option, sizeof(option));
		return found && name_by_hash(rank, found + sizeof(option), "");
	}
	return false;
}

static void name_pmi_job(struct job_rank *rank, const struct environment *env)
{
	if (!name_hydra_job(rank, env->pid))
		name_by_hash(rank, variable(env, "PMI_JOBID"), variable(env, "SLURM_JOB_ID"));
}

/* A batch script and an interactive shell have a SLURM_PROCID of 0 too. */
static bool is_slurm_task(const struct environment *env)
{
	uint64_t task, step;

	if (!read_variable(env, "SLURM_PROCID", &task))
		return false;
	if (!read_variable(env, "SLURM_STEP_ID", &step))
		return task || !*variable(env, "SLURM_JOB_ID");
	return step < SLURM_SPECIAL_STEPS &&
	       (task || !*variable(env, "SLURM_PTY_PORT") ||
		!process_stat(env->pid, STAT_TERMINAL));
}

/*
 * mpirun starts its daemons through srun, and its ranks inherit what Slurm told those. So the first
 * row that applies is of the innermost launcher.
 */
static const struct launcher {
	const char *rank, *size;
	void (*name_job)(struct job_rank *rank, const struct environment *env);
} launchers[] = {
	{ "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", name_pmix_job },
	{ "PMI_RANK", "PMI_SIZE", name_pmi_job },
	{ "PMI_ID", "PMI_SIZE", name_pmi_job },
	{ "PMIX_RANK", "", name_pmix_job },
	{ "ALPS_APP_PE", "", name_pmi_job },
};

static struct job_rank rank_by(const struct launcher *launcher, const struct environment *env)
{
	struct job_rank rank = {};
	uint64_t number, size;

	if (!read_variable(env, launcher->rank, &number) || number >= JOB_MOST_RANKS)
		return rank;
	rank.is_rank = true;
	rank.rank = (uint32_t)number;
	if (read_variable(env, launcher->size, &size) && size > number && size <= JOB_MOST_RANKS)
		rank.size = (uint32_t)size;
	launcher->name_job(&rank, env);
	return rank;
}

static struct job_rank find_rank(const struct environment *env)
{
	struct launcher srun = { "SLURM_PROCID", "SLURM_STEP_NUM_TASKS", name_slurm_step };
	const char *pmix = variable(env, "PMIX_NAMESPACE");
	/* With --mpi=pmix or pmi2, srun sets those variables as well as its own. */
	bool by_srun = !strncmp(pmix, "slurm.", strlen("slurm.")) ||
		       *variable(env, "PMI_JOBID");
	struct job_rank rank = {};

	for (size_t i = 0; i < ARRAY_SIZE(launchers) && !rank.is_rank; i++)
		rank = rank_by(&launchers[i], env);
	/* Open MPI and Hydra each have a variable that srun never sets. */
	if (rank.is_rank && (!by_srun || *variable(env, "OMPI_COMM_WORLD_RANK") ||
			     *variable(env, "MPI_LOCALRANKID")))
		return rank;
	if (!*variable(env, srun.size))
		srun.size = "SLURM_NTASKS";
	return is_slurm_task(env) ? rank_by(&srun, env) : rank;
}

/* It is kept, since -nb parts us from our launcher and our terminal. */
struct job_rank job_rank_of_self(void)
{
	static struct job_rank own;
	static bool known;

	if (!known)
		own = find_rank(&(struct environment){ .pid = getpid() });
	known = true;
	return own;
}

struct job_rank job_rank_parse(const char *environment, size_t size, pid_t pid)
{
	return find_rank(&(struct environment){ environment, size, pid });
}

/* Returns how much of the environment is in @text. */
static size_t read_environment(pid_t pid, bool patient, char text[MOST_ENVIRONMENT])
{
	char __autofree *path = xasprintf("/proc/%d/environ", pid);
	int __autoclose fd = open(path, O_RDONLY | O_CLOEXEC);
	int polls = patient ? EXEC_POLLS : 0;
	size_t size = 0;

	while (fd >= 0 && size < MOST_ENVIRONMENT) {
		ssize_t length = read(fd, text + size, MOST_ENVIRONMENT - size);

		if (length > 0) {
			size += (size_t)length;
			continue;
		}
		if (length || size || polls-- <= 0 || process_is_exiting(pid))
			break;
		/* An exec sets this after the environment. */
		if (process_stat(pid, STAT_END_DATA))
			polls = MIN(polls, 0);
		else
			usleep(EXEC_POLL_US);
		/* The descriptor is of one program, and the next exec may have begun. */
		close(fd);
		fd = open(path, O_RDONLY | O_CLOEXEC);
	}
	return size;
}

/* Environments hold secrets, and the children that parse binaries get a copy of our heap. */
struct job_rank job_rank_of(pid_t pid, bool patient)
{
	char *text = mmap(NULL, MOST_ENVIRONMENT, PROT_READ | PROT_WRITE,
			  MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	struct job_rank rank = {};
	size_t size;

	if (text == MAP_FAILED)
		return rank;
	/* A huge page would be cleared for each process. */
	madvise(text, MOST_ENVIRONMENT, MADV_NOHUGEPAGE);
	size = read_environment(pid, patient, text);
	if (size)
		rank = job_rank_parse(text, size, pid);
	munmap(text, MOST_ENVIRONMENT);
	return rank;
}

bool job_is_launcher(const char *comm)
{
	static const char *const names[] = {
		"mpirun", "mpirun.openmpi", "mpirun.mpich", "mpiexec", "mpiexec.openmpi",
		"mpiexec.mpich", "mpiexec.hydra", "orterun", "orted", "prterun", "prte", "prted",
		"hydra_pmi_proxy", "srun", "slurmstepd", "slurmstepd-wlm",
	};

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (!strcmp(comm, names[i]))
			return true;
	return false;
}
