// The path tracer alone, compiled for one set of `FEATURES` as a GPU's would be. Tests build and load it.
#ifdef __AVX2__
#include <immintrin.h>
#endif

#include "bvh/walker.h"
#include "integrator/path.h"

extern "C" void tetrace_sample_tile(const KernelScene* scene, const SampleJob* job, u32 left, u32 top, u32 size) {
    for (u32 y = top; y < top + size && y < job->height; ++y)
        for (u32 x = left; x < left + size && x < job->width; ++x) sample_pixel(*scene, *job, OwnQuery{*scene}, x, y);
}
