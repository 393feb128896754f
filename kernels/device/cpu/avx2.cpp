// The kernels for x86-64 CPUs with AVX2 and BMI2. They round as the portable ones do, and give the same
// pixels.
#include <immintrin.h>

namespace avx2 {
#include "device/cpu/entry.h"
}

extern "C" const avx2::Kernels TETRACE_AVX2 = {};
