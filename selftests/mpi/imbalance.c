// SPDX-License-Identifier: GPL-2.0
/*
 * imbalance ROUNDS MICROSECONDS STRAGGLER [libc]
 *
 * In each round every rank spends that much CPU time in common(), the straggler twice as much
 * again in extra(), and then all meet at a barrier. With "libc", extra() spends it in memset().
 * Each rank prints its number, its pid, and its CPU time in its own code and in MPI.
 *
 * It declares the little that it needs of MPI, so the tests need no package of headers.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#ifdef MPICH
#define MPI_Comm	int
#define MPI_COMM_WORLD	0x44000000
#else
extern char ompi_mpi_comm_world[];
#define MPI_Comm	void *
#define MPI_COMM_WORLD	ompi_mpi_comm_world
#endif

int MPI_Init(int *argc, char ***argv);
int MPI_Comm_rank(MPI_Comm comm, int *rank);
int MPI_Barrier(MPI_Comm comm);
int MPI_Finalize(void);

static char memory[1 << 20];
static double step;

static double seconds(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec + now.tv_nsec / 1e9;
}

static inline __attribute__((always_inline)) void spin(double length, int in_libc)
{
	double end = seconds(CLOCK_THREAD_CPUTIME_ID) + length;

	while (seconds(CLOCK_THREAD_CPUTIME_ID) < end) {
		if (in_libc)
			memset(memory, 1, sizeof(memory));
		for (int i = 0; i < 50000 && !in_libc; i++)
			asm volatile("");
		asm volatile("" : : "r"(memory) : "memory");
	}
}

__attribute__((noinline)) static void common(void)
{
	spin(step, 0);
}

__attribute__((noinline)) static void extra(int in_libc)
{
	spin(2 * step, in_libc);
}

int main(int argc, char **argv)
{
	double before = seconds(CLOCK_PROCESS_CPUTIME_ID), own = 0;
	int rank;

	if (argc < 4)
		return 2;
	step = strtod(argv[2], NULL) / 1e6;
	MPI_Init(NULL, NULL);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	for (long round = strtol(argv[1], NULL, 10); round > 0; round--) {
		double start = seconds(CLOCK_THREAD_CPUTIME_ID);

		common();
		if (rank == strtol(argv[3], NULL, 10))
			extra(argc > 4);
		own += seconds(CLOCK_THREAD_CPUTIME_ID) - start;
		MPI_Barrier(MPI_COMM_WORLD);
	}
	MPI_Finalize();
	printf("%d %d %f %f\n", rank, getpid(), before + own,
	       seconds(CLOCK_PROCESS_CPUTIME_ID) - before - own);
	return 0;
}
