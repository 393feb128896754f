// The one integrator: a path tracer with next-event estimation, MIS and Russian roulette.
//
// A path traces no rays itself. It says which it wants, so a back end may trace them when it suits.
#pragma once
#include "bsdf/metallic_roughness.h"
#include "light/environment.h"
#include "light/lamp.h"
#include "query.h"
#include "surface.h"

constexpr u32 ROULETTE_FROM_BOUNCE = 2;

// Light that reaches the path's last surface unless something is in the way.
struct alignas(16) Shadow {
    Vec3 direction;
    // Zero if there is no such light.
    f32 distance;
    Vec3 gain;
    u32 seed;
};

struct Path {
    // From a lamp, and from the sky.
    Shadow shadows[2];
    Vec3 origin;
    u32 seed;
    Vec3 direction;
    // Whether it wants the next hit along `direction`, after its shadows.
    u32 alive;
    Vec3 radiance, throughput;
    f32 alpha;
    // Of the last surface: the density of the ray that left it, and the lamps' irradiance there.
    f32 scatter_pdf, lamp_total;
    u32 bounce, pixel;
    Sampler sampler;

    KERNEL_FN void start(const Scene& scene, const SampleJob& job, u32 at, u32 sample) {
        pixel = at, sampler = {hash(job.seed, pixel), sample};
        const Vec2 jitter = sampler.next_pair();
        const f32 x = f32(pixel % job.width) + jitter.x, y = f32(pixel / job.width) + jitter.y;
        origin = splat(0.0f);
        direction = unit(scene.camera.forward + scene.camera.right * (2.0f * x / f32(job.width) - 1.0f) + scene.camera.up * (1.0f - 2.0f * y / f32(job.height)));
        seed = sampler.next_bits(), alive = true, shadows[0].distance = shadows[1].distance = 0.0f;
        radiance = splat(0.0f), throughput = splat(1.0f), alpha = 1.0f, scatter_pdf = lamp_total = 0.0f, bounce = 0;
    }

    KERNEL_FN Ray ray() const { return {origin, 0.0f, direction, FAR}; }
    KERNEL_FN Ray shadow_ray(const Shadow& shadow) const { return {origin, 0.0f, shadow.direction, shadow.distance}; }

    KERNEL_FN void escape(const Scene& scene, const SampleJob& job) {
        const SkyLight sky = sky_towards(scene.environment, direction);
        if (bounce > 0) radiance += throughput * (sky.radiance * mis_weight(scatter_pdf, sky.pdf) + suns_towards(scene, direction, lamp_total, scatter_pdf));
        else if (job.transparent) alpha = 0.0f;
        else radiance = sky.radiance;
    }

    // Takes the answer to `ray()`.
    KERNEL_FN void shade(const Scene& scene, const SampleJob& job, const Hit& hit) {
        alive = false, shadows[0].distance = shadows[1].distance = 0.0f;
        if (hit.copy == NONE) return escape(scene, job);
        const Surface surface = surface_at(scene, hit, direction);
        radiance += throughput * surface.emission;
        if (bounce == job.bounces) return;

        const Basis basis(surface.normal);
        const MetallicRoughness bsdf(scene.ggx_albedo, basis.to_local(-direction), surface.base_color, surface.metallic, surface.roughness, surface.specular);
        const Vec2 choices = sampler.next_pair();
        origin = surface.position, lamp_total = total_irradiance(scene, origin);
        for (int from_sky = 0; from_sky < 2; ++from_sky) {
            const Vec2 u = sampler.next_pair();
            const u32 draw = sampler.next_bits();
            if (from_sky ? !scene.environment.texels : !(lamp_total > 0.0f)) continue;
            const LightSample light = from_sky ? sample_sky(scene.environment, u) : sample_lamps(scene, origin, lamp_total, choices.x, u);
            const Scattering scattering = bsdf.evaluate(basis.to_local(light.direction));
            const Vec3 gain = throughput * scattering.value * light.weight * (light.pdf > 0.0f ? mis_weight(light.pdf, scattering.pdf) : 1.0f);
            if (!(dot(light.direction, surface.face_normal) > 0.0f && largest(gain) > 0.0f)) continue;
            // An index that varies would keep the whole path out of a GPU's registers.
            if (from_sky) shadows[1] = {light.direction, light.distance, gain, draw};
            else shadows[0] = {light.direction, light.distance, gain, draw};
        }

        const Vec3 in = bsdf.sample(choices.y, sampler.next_pair());
        const Scattering scattering = bsdf.evaluate(in);
        direction = unit(basis.to_world(in));
        if (!(scattering.pdf > 0.0f && dot(direction, surface.face_normal) > 0.0f)) return;
        scatter_pdf = scattering.pdf;
        throughput = throughput * scattering.value / scatter_pdf;
        const f32 survival = bounce >= ROULETTE_FROM_BOUNCE ? lesser(largest(throughput), 1.0f) : f32(largest(throughput) > 0.0f);
        if (!(sampler.next_pair().x < survival)) return;
        throughput = throughput / survival;
        alive = true, seed = sampler.next_bits(), ++bounce;
    }

    // A pixel's samples must be added in order, so that the sum does not depend on how they are batched.
    KERNEL_FN void add_to_film(const SampleJob& job) const {
        Rgba& sum = reinterpret_cast<Rgba*>(job.film)[pixel];
        const Rgba sample = {is_finite(radiance) ? radiance : splat(0.0f), alpha};
        sum = sampler.index == 0 ? sample : sum + sample;
    }
};

template <class Query> KERNEL_FN void sample_pixel(const Scene& scene, const SampleJob& job, const Query& query, u32 x, u32 y) {
    for (u32 i = 0; i < job.sample_count; ++i) {
        Path path;
        for (path.start(scene, job, y * job.width + x, job.first_sample + i); path.alive;) {
            Hit hit;
            query.trace(path.ray(), 0, path.seed, hit);
            path.shade(scene, job, hit);
            for (const Shadow& shadow : path.shadows)
                if (shadow.distance > 0.0f && !query.trace(path.shadow_ray(shadow), TRACE_ANY, shadow.seed, hit)) path.radiance += shadow.gain;
        }
        path.add_to_film(job);
    }
}
