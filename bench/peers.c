// The workloads that are loops, for a compiler that may reorder and approximate as it likes. Each
// takes its arguments, its result, and the extents of its arguments in order.
#include <math.h>
#include <stdlib.h>
#include <string.h>

// Below this many elements, a C programmer would not start threads.
enum { kSmall = 50000 };

void lerp(const float* a, const float* b, const float* weight, float* restrict out,
          const long* sizes) {
  const long n = sizes[0];
  if (n < kSmall) {
    for (long i = 0; i < n; ++i) out[i] = a[i] + (b[i] - a[i]) * weight[i];
    return;
  }
#pragma omp parallel for simd
  for (long i = 0; i < n; ++i) out[i] = a[i] + (b[i] - a[i]) * weight[i];
}

void squared_error(const double* rows, const double* target, double* out, const long* sizes) {
  const long n = sizes[1];
  double total = 0;
#pragma omp parallel for reduction(+ : total)
  for (long i = 0; i < sizes[0]; ++i) {
    for (long j = 0; j < n; ++j) {
      const double error = rows[i * n + j] - target[j];
      total += error * error;
    }
  }
  *out = total;
}

void log_sum_exp(const float* x, float* restrict out, const long* sizes) {
  const long n = sizes[1];
#pragma omp parallel for if (sizes[0] * n > kSmall)
  for (long i = 0; i < sizes[0]; ++i) {
    float top = x[i * n];
    float total = 0;
    for (long j = 1; j < n; ++j) top = fmaxf(top, x[i * n + j]);
    for (long j = 0; j < n; ++j) total += expf(x[i * n + j] - top);
    out[i] = top + logf(total);
  }
}

void filter(const float* signal, const float* taps, float* restrict out, const long* sizes) {
  enum { kChunk = 1024 };
  const long length = sizes[0] - sizes[1] + 1;
#pragma omp parallel for
  for (long first = 0; first < length; first += kChunk) {
    const long end = first + kChunk < length ? first + kChunk : length;
    for (long i = first; i < end; ++i) out[i] = 0;
    for (long k = 0; k < sizes[1]; ++k) {
      for (long i = first; i < end; ++i) out[i] += signal[i + k] * taps[k];
    }
  }
}

void diffuse(const double* start, const long* steps, double* out, const long* sizes) {
  const long n = sizes[0];
  double* buffers[2] = {out, malloc(n * sizeof(double))};
  for (int k = 0; k < 2; ++k) memcpy(buffers[k], start, n * sizeof(double));
  for (long left = *steps; left > 0; --left) {
    const double* u = buffers[left % 2];
    double* restrict next = buffers[1 - left % 2];
#pragma omp parallel for simd
    for (long i = 1; i < n - 1; ++i) next[i] = u[i] + 0.2 * (u[i - 1] - 2 * u[i] + u[i + 1]);
  }
  free(buffers[1]);
}

void potential(const double (*places)[3], const double* charge, double* restrict out,
               const long* sizes) {
  const long n = sizes[0];
#pragma omp parallel for
  for (long i = 0; i < n; ++i) {
    double total = 0;
    for (long j = 0; j < n; ++j) {
      double square = 0.1;
      for (int axis = 0; axis < 3; ++axis) {
        const double apart = places[j][axis] - places[i][axis];
        square += apart * apart;
      }
      total += charge[j] / sqrt(square);
    }
    out[i] = total;
  }
}

void compound(const double* start, const double* returns, double* restrict out, const long* sizes) {
  enum { kChunk = 512 };
#pragma omp parallel for
  for (long first = 0; first < sizes[0]; first += kChunk) {
    const long end = first + kChunk < sizes[0] ? first + kChunk : sizes[0];
    for (long i = first; i < end; ++i) out[i] = start[i];
    for (long t = 0; t < sizes[1]; ++t) {
      for (long i = first; i < end; ++i) out[i] = fmax(out[i] * (1 + returns[t]) - 0.01, 0);
    }
  }
}
