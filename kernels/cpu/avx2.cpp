// The kernels for x86-64 CPUs with AVX2, FMA and BMI2. Only box tests differ, so the pixels do not.
#include <immintrin.h>

namespace avx2 {
#include "cpu/entry.h"
}

extern "C" const avx2::Kernels TETRACE_AVX2 = {};
