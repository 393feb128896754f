// Renders a square of the film on the CPU.
#pragma once
#include "bvh/tracer.h"
#include "integrator/sample_pixel.h"

// Adds the job's samples to those pixels of the square that lie in the film.
template <class Intersector>
void sample_tile_with(const KernelScene& scene, const SampleJob& job, u32 left, u32 top, u32 size) {
    for (u32 y = top; y < top + size && y < job.height; ++y) {
        for (u32 x = left; x < left + size && x < job.width; ++x) {
            sample_pixel<Intersector>(scene, job, BvhTracer{scene}, x, y);
        }
    }
}
