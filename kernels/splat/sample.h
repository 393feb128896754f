// The path tracer's loop for a shot that has splats. They glow and hide, but scatter nothing. A shadow ray meets
// each by chance, as it meets any blended surface.
#pragma once
#include "integrator/path.h"
#include "splat/veil.h"

// Returns the share of the ray that reaches the surface.
KERNEL_FN f32 cross_veil(const KernelScene& scene, const SampleJob& job, Path& path, const Veil& veil, Hit& surface) {
    const bool is_chosen = veil.chosen.copy != NONE, is_seen = path.bounce == 0;
    // A catcher counts whole samples, so the draw decides between it and the splats.
    const bool by_draw = is_seen && surface.copy != NONE && flags_of(scene, surface.copy) & COPY_CATCHER;
    const f32 clear = by_draw ? f32(!is_chosen) : veil.clear, gain = !by_draw ? 1.0f : is_chosen ? 1.0f / (1.0f - veil.clear) : 0.0f;
    const Vec3 light = veil.light(scene);
    if (veil.clear < 1.0f) path.collect(job, path.throughput * light * gain, SPLIT_EMISSION);
    if (clear == 0.0f) surface = no_hit();
    if (is_seen && is_chosen && !(flags_of(scene, veil.chosen.copy) & (COPY_HOLDOUT | COPY_CATCHER))) {
        const Vec3 albedo = light / greater(1.0f - veil.clear - veil.held, 1e-6f);
        Path::describe(scene, {job, path.pixel}, veil.chosen.copy, HitFragment(scene, veil.chosen).source().material, albedo, -path.direction);
    }
    return clear;
}

template <class Query> KERNEL_FN void sample_pixel_with_splats(const KernelScene& scene, const SampleJob& job, const Query& query, u32 x, u32 y) {
    const FilmPixel film = {job, y * job.width + x};
    for (u32 sample = job.first_sample; sample < job.first_sample + job.sample_count && film.wants(sample); ++sample) {
        Path path;
        f32 seen = 1.0f, held = 0.0f;
        for (path.start(scene, job, film.index, sample); path.alive;) {
            Veil veil;
            Hit hit = veil.cross_to_surface(scene, query, path.probe(), to_unit(hash(path.seed)), 0.0f);
            const f32 clear = cross_veil(scene, job, path, veil, hit);
            if (path.bounce == 0) seen = clear, held = lesser(veil.held, 1.0f - clear);
            path.shade(scene, job, hit, clear, veil.chosen.copy == NONE ? FAR : veil.chosen.t);
            for (u32 i = 0; i < 2; ++i) {
                if (!(path.shadows[i].distance > 0.0f)) continue;
                const RayQuery probe = path.shadow_probe(i);
                if (!query.trace(probe.ray, probe.options, probe.seed, hit)) path.light_arrives(job, i);
            }
        }
        path.alpha = greater(1.0f - seen - held, 0.0f) + seen * path.alpha;
        path.add_to_film(job);
    }
}
