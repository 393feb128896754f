// The path tracer alone, compiled for one set of `FEATURES` as a GPU's would be. Tests build and load it.
#ifdef __AVX2__
#include <immintrin.h>
#endif

namespace variant {
#include "device/cpu/sample_tile.h"

extern "C" void tetrace_sample_tile(const KernelScene* scene, const SampleJob* job, u32 left, u32 top,
                                    u32 size) {
    sample_tile_with<TriangleIntersector>(*scene, *job, left, top, size);
}
} // namespace variant
