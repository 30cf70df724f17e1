// SPDX-License-Identifier: GPL-2.0
/*
 * The kernels of test_agreement.py. Each has one innermost loop. clang gives a vector's width in
 * elements, so the comment has the bits of the widest one that the loop loads, stores or sums.
 */
#include <complex.h>
#include <math.h>
#include <stdint.h>

struct node {
	struct node *next;
	long value;
};

struct point {
	float x, y, z;
};

double opaque(double x);

static inline float cube(float x)
{
	return x * x * x;
}

/* Element by element */

void add_f32(float *restrict a, const float *b, const float *c, int n) /* 32 */
{
	for (int i = 0; i < n; i++)
		a[i] = b[i] + c[i];
}

void triad_f64(double *restrict a, const double *b, const double *c, double s, int n) /* 64 */
{
	for (int i = 0; i < n; i++)
		a[i] = b[i] + s * c[i];
}

void axpy_aliased(double *y, const double *x, double s, int n) /* 64 */
{
	for (int i = 0; i < n; i++)
		y[i] += s * x[i];
}

void scale_fixed(float *a, float s) /* 32 */
{
	for (int i = 0; i < 4096; i++)
		a[i] *= s;
}

void add_fixed_i32(int *restrict a, const int *restrict b) /* 32 */
{
	for (int i = 0; i < 4096; i++)
		a[i] += b[i];
}

void add_i8(uint8_t *restrict a, const uint8_t *b, int n) /* 8 */
{
	for (int i = 0; i < n; i++)
		a[i] += b[i];
}

void multiply_i16(uint16_t *restrict a, const uint16_t *b, int n) /* 16 */
{
	for (int i = 0; i < n; i++)
		a[i] *= b[i];
}

void shift_i32(uint32_t *restrict a, const uint32_t *b, int n) /* 32 */
{
	for (int i = 0; i < n; i++)
		a[i] = b[i] << 3 ^ b[i] >> 5;
}

void xor_i64(uint64_t *restrict a, const uint64_t *b, int n) /* 64 */
{
	for (int i = 0; i < n; i++)
		a[i] ^= b[i];
}

void multiply_i64(int64_t *restrict a, const int64_t *b, int n) /* 64 */
{
	for (int i = 0; i < n; i++)
		a[i] *= b[i];
}

void divide_f32(float *restrict a, const float *b, int n) /* 32 */
{
	for (int i = 0; i < n; i++)
		a[i] /= b[i];
}

void divide_i32(int *restrict a, const int *b, int n) /* 32 */
{
	for (int i = 0; i < n; i++)
		a[i] /= b[i];
}

void negate_f64(double *restrict a, const double *b, int n) /* 64 */
{
	for (int i = 0; i < n; i++)
		a[i] = -fabs(b[i]);
}

void fill_f32(float *a, float s, int n) /* 32 */
{
	for (int i = 0; i < n; i++)
		a[i] = s;
}

void iota_i32(int *a, int n) /* 32 */
{
	for (int i = 0; i < n; i++)
		a[i] = 3 * i;
}

void widen_f32(double *restrict a, const float *b, int n) /* 64 */
{
	for (int i = 0; i < n; i++)
		a[i] = b[i];
}

void convert_i32(float *restrict a, const int *b, int n) /* 32 */
{
	for (int i = 0; i < n; i++)
		a[i] = (float)b[i];
}

void average_u8(uint8_t *restrict a, const uint8_t *b, int n) /* 8 */
{
	for (int i = 0; i < n; i++)
		a[i] = (uint8_t)((a[i] + b[i] + 1) >> 1);
}

void scale_f80(long double *a, long double s, int n) /* 128 */
{
	for (int i = 0; i < n; i++)
		a[i] *= s;
}

void horner_f64(double *restrict a, const double *x, int n) /* 64 */
{
	for (int i = 0; i < n; i++)
		a[i] = ((0.5 * x[i] + 0.25) * x[i] + 3) * x[i] + 7;
}

void stencil_f32(float *restrict a, const float *b, int n) /* 32 */
{
	for (int i = 1; i < n; i++)
		a[i] = b[i - 1] + 2 * b[i] + b[i + 1];
}

void add_complex(double complex *restrict a, const double complex *b, int n) /* 64 */
{
	for (int i = 0; i < n; i++)
		a[i] += b[i];
}

/* Reductions */

int sum_i32(const int *a, int n) /* 32 */
{
	int s = 0;

	for (int i = 0; i < n; i++)
		s += a[i];
	return s;
}

float sum_f32(const float *a, int n) /* 32 */
{
	float s = 0;

	for (int i = 0; i < n; i++)
		s += a[i];
	return s;
}

double dot_f64(const double *a, const double *b, int n) /* 64 */
{
	double s = 0;

	for (int i = 0; i < n; i++)
		s += a[i] * b[i];
	return s;
}

int dot_i16(const int16_t *a, const int16_t *b, int n) /* 32 */
{
	int s = 0;

	for (int i = 0; i < n; i++)
		s += a[i] * b[i];
	return s;
}

int max_i32(const int *a, int n) /* 32 */
{
	int s = 0;

	for (int i = 0; i < n; i++)
		s = a[i] > s ? a[i] : s;
	return s;
}

float max_f32(const float *a, int n) /* 32 */
{
	float s = 0;

	for (int i = 0; i < n; i++)
		s = a[i] > s ? a[i] : s;
	return s;
}

int count_f32(const float *a, int n) /* 32 */
{
	int s = 0;

	for (int i = 0; i < n; i++)
		s += a[i] > 0;
	return s;
}

int argmax_f64(const double *a, int n) /* 64 */
{
	int s = 0;

	for (int i = 0; i < n; i++)
		s = a[i] > a[s] ? i : s;
	return s;
}

/* Recurrences */

void prefix_f32(float *a, int n) /* 32 */
{
	for (int i = 1; i < n; i++)
		a[i] += a[i - 1];
}

void filter_f64(double *restrict a, const double *b, int n) /* 64 */
{
	for (int i = 1; i < n; i++)
		a[i] = -fabs(a[i - 1]) * 0.5 + b[i];
}

void lag4_f32(float *a, int n) /* 32 */
{
	for (int i = 4; i < n; i++)
		a[i] = a[i - 4] * 0.5F;
}

void lead_i32(int *a, int n) /* 32 */
{
	for (int i = 0; i < n; i++)
		a[i] = a[i + 1] + 1;
}

uint32_t hash_u8(const uint8_t *a, int n) /* 32 */
{
	uint32_t s = 5;

	for (int i = 0; i < n; i++)
		s = (s ^ a[i]) * 16777619;
	return s;
}

long chase(const struct node *node) /* 64 */
{
	long s = 0;

	for (; node; node = node->next)
		s += node->value;
	return s;
}

/* Strides, gathers and scatters */

void reverse_i32(int *restrict a, const int *b, int n) /* 32 */
{
	for (int i = 0; i < n; i++)
		a[i] = b[n - i];
}

void stride2_f32(float *restrict a, const float *b, int n) /* 32 */
{
	for (long i = 0; i < n; i++)
		a[i] = b[2 * i] + b[2 * i + 1];
}

void stride_f64(double *a, long step, int n) /* 64 */
{
	for (int i = 0; i < n; i++)
		a[i * step] *= 3;
}

void norms_f32(float *restrict a, const struct point *p, int n) /* 32 */
{
	for (int i = 0; i < n; i++)
		a[i] = p[i].x * p[i].x + p[i].y * p[i].y + p[i].z * p[i].z;
}

void gather_f32(float *restrict a, const float *b, const int *at, int n) /* 32 */
{
	for (int i = 0; i < n; i++)
		a[i] += b[at[i]];
}

void gather_f64(double *restrict a, const double *b, const long *at, int n) /* 64 */
{
	for (int i = 0; i < n; i++)
		a[i] = 2 * b[at[i]];
}

void scatter_f32(float *restrict a, const float *b, const int *at, int n) /* 32 */
{
	for (int i = 0; i < n; i++)
		a[at[i]] = 2 * b[i];
}

void histogram(int *restrict bins, const uint8_t *a, int n) /* 32 */
{
	for (int i = 0; i < n; i++)
		bins[a[i]]++;
}

/* Calls */

void call_opaque(double *a, int n) /* 64 */
{
	for (int i = 0; i < n; i++)
		a[i] = opaque(a[i]);
}

void call_sqrt(float *restrict a, const float *b, int n) /* 32 */
{
	for (int i = 0; i < n; i++)
		a[i] = sqrtf(b[i]);
}

void call_exp(double *restrict a, const double *b, int n) /* 64 */
{
	for (int i = 0; i < n; i++)
		a[i] = exp(b[i]);
}

void call_floor(float *restrict a, const float *b, int n) /* 32 */
{
	for (int i = 0; i < n; i++)
		a[i] = floorf(b[i]);
}

void call_inlined(float *restrict a, const float *b, int n) /* 32 */
{
	for (int i = 0; i < n; i++)
		a[i] = cube(b[i]);
}

/* Conditions and early exits */

void clamp_i32(int *a, int n) /* 32 */
{
	for (int i = 0; i < n; i++)
		a[i] = a[i] > 255 ? 255 : a[i];
}

void select_f32(float *restrict a, const float *b, int n) /* 32 */
{
	for (int i = 0; i < n; i++)
		a[i] = b[i] > 0 ? b[i] : 0;
}

void masked_f64(double *restrict a, const double *b, int n) /* 64 */
{
	for (int i = 0; i < n; i++)
		if (b[i] > 0)
			a[i] = b[i];
}

int compress_i32(int *restrict a, const int *b, int n) /* 32 */
{
	int s = 0;

	for (int i = 0; i < n; i++)
		if (b[i] > 0)
			a[s++] = b[i];
	return s;
}

int find_f32(const float *a, float s, int n) /* 32 */
{
	for (int i = 0; i < n; i++)
		if (a[i] == s)
			return i;
	return -1;
}

int span_i16(const int16_t *a) /* 16 */
{
	int s = 0;

	while (a[s] > 7)
		s++;
	return s;
}

/* Nests */

void matmul_ikj(double *restrict c, const double *a, const double *b, long n) /* 64 */
{
	for (long i = 0; i < n; i++)
		for (long k = 0; k < n; k++)
			for (long j = 0; j < n; j++)
				c[i * n + j] += a[i * n + k] * b[k * n + j];
}

void matvec_i32(int *restrict y, const int *a, const int *x, long n) /* 32 */
{
	for (long i = 0; i < n; i++)
		for (long j = 0; j < n; j++)
			y[i] += a[i * n + j] * x[j];
}

void transpose_f32(float *restrict a, const float *b, long n) /* 32 */
{
	for (long i = 0; i < n; i++)
		for (long j = 0; j < n; j++)
			a[i * n + j] = b[j * n + i];
}

void triangle_f32(float *restrict a, const float *b, long n) /* 32 */
{
	for (long i = 0; i < n; i++)
		for (long j = 0; j < i; j++)
			a[i * n + j] -= b[j];
}

void sparse_f64(double *restrict y, const double *a, const int *row, const int *at,
		const double *x, int n) /* 64 */
{
	for (int i = 0; i < n; i++)
		for (int j = row[i]; j < row[i + 1]; j++)
			y[i] += a[j] * x[at[j]];
}
