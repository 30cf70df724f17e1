// SPDX-License-Identifier: GPL-2.0
/* For test_report.py: each function has one loop, and is named after what keeps that scalar. */
double sin(double x);

struct node {
	struct node *next;
	long value;
};

void call(double *a, long n)
{
	for (long i = 0; i < n; i++)
		a[i] = sin(a[i]);
}

void atomic(long *a, long n)
{
	for (long i = 0; i < n; i++)
		__atomic_fetch_add(&a[i], 1, __ATOMIC_RELAXED);
}

void x87(long double *a, long n)
{
	for (long i = 0; i < n; i++)
		a[i] *= 3;
}

void register_dependence(double *a, double x, long n)
{
	for (long i = 0; i < n; i++) {
		x = x * 0.5 + a[i];
		a[i] = x;
	}
}

unsigned long register_dependence_hash(const unsigned char *a, long n)
{
	unsigned long hash = 5381;

	for (long i = 0; i < n; i++)
		hash = hash * 33 ^ a[i];
	return hash;
}

long register_dependence_list(const struct node *node)
{
	long sum = 0;

	for (; node; node = node->next)
		sum += node->value;
	return sum;
}

void memory_dependence(float *a, float *b, long n)
{
	for (long i = 3; i < n; i++) {
		a[i] = a[i - 3] * 3;
		b[i] = 1;
	}
}

void memory_dependence_sum(double *sum, const double *a, double *b, long n)
{
	for (long i = 0; i < n; i++) {
		*sum += a[i];
		b[i] = 1;
	}
}

long early_exit(const int *a, int x, long n)
{
	for (long i = 0; i < n; i++) {
		if (a[i] == x)
			return i;
	}
	return -1;
}

void early_exit_check(long *a, long size, long n)
{
	for (long i = 0; i < n; i++) {
		if (i == size)
			__builtin_trap();
		a[i] += 3;
	}
}

void indirect(int *counts, const unsigned char *a, long n)
{
	for (long i = 0; i < n; i++)
		counts[a[i]]++;
}

void division(int *a, int x, long n)
{
	for (long i = 0; i < n; i++)
		a[i] /= x;
}

void branches(int *a, const int *b, long n)
{
	for (long i = 0; i < n; i++) {
		if (b[i] > 0)
			a[i] = 7;
	}
}

void strided(double *a, long n)
{
	for (long i = 0; i < n; i++)
		a[i * 100] *= 3;
}

void strided_column(double *a, long width, long n)
{
	for (long i = 0; i < n; i++)
		a[i * width] *= 3;
}

double reduction(const double *a, const double *b, long n)
{
	double sum = 0;

	for (long i = 0; i < n; i++)
		sum += a[i] * b[i];
	return sum;
}

void not_vectorized(float *a, const float *b, long n)
{
	for (long i = 0; i < n; i++)
		a[i] += b[i];
}

long not_vectorized_sum(const long *a, long n)
{
	long sum = 0;

	for (long i = 0; i < n; i++)
		sum += a[i];
	return sum;
}
