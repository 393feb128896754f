// The path loop of a thread that traces its own rays, one after another. The CPU goes through it, and so
// does a GPU for splats. For other shots, wavefront/stages.h takes the same steps.
#pragma once
#include "integrator/intersector.h"
#include "integrator/path.h"

template <class Tracer>
KERNEL_FN void trace_shadow_ray(const KernelScene& scene, const SampleJob& job, const Tracer& tracer,
                                Path& path, u32 index) {
    bool finished = !path.shadows[index].is_wanted();
    while (!finished) {
        finished = finish_shadow_ray(scene, job, path, index, tracer.trace(path.shadow_query(index)));
    }
}

// Adds the job's samples to one pixel of the film.
template <class Intersector, class Tracer>
KERNEL_FN void sample_pixel(const KernelScene& scene, const SampleJob& job, const Tracer& tracer, u32 x,
                            u32 y) {
    const FilmPixel pixel = {job, y * job.width + x};
    for (u32 sample = job.first_sample;
         sample < job.first_sample + job.sample_count && needs_sample(pixel, sample); ++sample) {
        Path path;
        Intersector intersector;
        start_path(scene, job, path, pixel.index, sample);
        while (path.alive) {
            const Intersection intersection = intersector.next_hit(scene, job, tracer, path);
            shade(scene, job, path, intersection.hit, intersection.splats);
            trace_shadow_ray(scene, job, tracer, path, SHADOW_TO_LIGHT);
            trace_shadow_ray(scene, job, tracer, path, SHADOW_TO_ENVIRONMENT);
        }
        intersector.finish(path);
        finish_path(job, path);
    }
}
