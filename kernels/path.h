// The one integrator: a path tracer with next-event estimation, MIS and Russian roulette.
#pragma once
#include "bsdf/metallic_roughness.h"
#include "light/environment.h"
#include "light/lamp.h"
#include "query.h"
#include "surface.h"

constexpr u32 ROULETTE_FROM_BOUNCE = 2;

template <class Query> KERNEL_FN Rgba trace_path(const Scene& scene, const SampleJob& job, Query& query, Ray ray, Sampler& sampler) {
    Vec3 radiance = splat(0.0f), throughput = splat(1.0f);
    // Of the last surface: the density of the ray that left it, and the lamps' irradiance there.
    f32 scatter_pdf = 0.0f, lamp_total = 0.0f;
    for (u32 bounce = 0;; ++bounce) {
        Hit hit;
        if (!query.trace(ray, 0, sampler.next_bits(), hit)) {
            const SkyLight sky = sky_towards(scene.environment, ray.direction);
            if (bounce == 0) return job.transparent ? Rgba{splat(0.0f), 0.0f} : Rgba{sky.radiance, 1.0f};
            radiance += throughput * (sky.radiance * mis_weight(scatter_pdf, sky.pdf) + suns_towards(scene, ray.direction, lamp_total, scatter_pdf));
            break;
        }
        const Surface surface = surface_at(scene, hit, ray.direction);
        radiance += throughput * surface.emission;
        if (bounce == job.bounces) break;

        const Basis basis(surface.normal);
        const MetallicRoughness bsdf(scene.ggx_albedo, basis.to_local(-ray.direction), surface.base_color, surface.metallic,
                                     surface.roughness, surface.specular);
        const Vec2 choices = sampler.next_pair();
        lamp_total = total_irradiance(scene, surface.position);
        for (int from_sky = 0; from_sky < 2; ++from_sky) {
            const Vec2 u = sampler.next_pair();
            const u32 seed = sampler.next_bits();
            if (from_sky ? !scene.environment.texels : !(lamp_total > 0.0f)) continue;
            const LightSample light = from_sky ? sample_sky(scene.environment, u) : sample_lamps(scene, surface.position, lamp_total, choices.x, u);
            const Scattering scattering = bsdf.evaluate(basis.to_local(light.direction));
            const Vec3 gain = throughput * scattering.value * light.weight * (light.pdf > 0.0f ? mis_weight(light.pdf, scattering.pdf) : 1.0f);
            if (dot(light.direction, surface.face_normal) > 0.0f && largest(gain) > 0.0f &&
                !query.trace({surface.position, 0.0f, light.direction, light.distance}, TRACE_ANY, seed, hit))
                radiance += gain;
        }

        const Vec3 in = bsdf.sample(choices.y, sampler.next_pair());
        const Scattering scattering = bsdf.evaluate(in);
        ray = {surface.position, 0.0f, unit(basis.to_world(in)), FAR};
        if (!(scattering.pdf > 0.0f && dot(ray.direction, surface.face_normal) > 0.0f)) break;
        scatter_pdf = scattering.pdf;
        throughput = throughput * scattering.value / scatter_pdf;
        const f32 survival = bounce >= ROULETTE_FROM_BOUNCE ? lesser(largest(throughput), 1.0f) : f32(largest(throughput) > 0.0f);
        if (!(sampler.next_pair().x < survival)) break;
        throughput = throughput / survival;
    }
    return {radiance, 1.0f};
}

// Adds samples to the film one by one, so the sum does not depend on how they are batched.
template <class Query> KERNEL_FN void sample_pixel(const Scene& scene, const SampleJob& job, Query& query, u32 x, u32 y) {
    const u32 pixel = y * job.width + x;
    f32* film = job.film + u64(pixel) * 4;
    Rgba sum = job.first_sample == 0 ? Rgba{} : Rgba{{film[0], film[1], film[2]}, film[3]};
    for (u32 i = 0; i < job.sample_count; ++i) {
        Sampler sampler = {hash(job.seed, pixel), job.first_sample + i};
        const Vec2 jitter = sampler.next_pair();
        const Vec3 direction = scene.camera.forward + scene.camera.right * (2.0f * (f32(x) + jitter.x) / f32(job.width) - 1.0f) +
                               scene.camera.up * (1.0f - 2.0f * (f32(y) + jitter.y) / f32(job.height));
        const Rgba sample = trace_path(scene, job, query, {splat(0.0f), 0.0f, unit(direction), FAR}, sampler);
        sum = sum + Rgba{is_finite(sample.rgb) ? sample.rgb : splat(0.0f), sample.alpha};
    }
    film[0] = sum.rgb.x, film[1] = sum.rgb.y, film[2] = sum.rgb.z, film[3] = sum.alpha;
}
