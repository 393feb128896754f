// Lets tests draw from each sampler and ask for its density. The product links none of this.
#include "bsdf/metallic_roughness.h"
#include "light/environment.h"
#include "light/lamp.h"

struct Lobes {
    Vec3 out, base_color;
    f32 metallic, roughness;
};

static MetallicRoughness bsdf(const Scene& scene, const Lobes& lobes) {
    return {scene.ggx_albedo, lobes.out, lobes.base_color, lobes.metallic, lobes.roughness, 1.0f};
}

extern "C" {

void tetrace_sobol(u32 seed, u32 index, u32 dimension, Vec2* pair) { *pair = Sampler{seed, index, dimension}.next_pair(); }

void tetrace_sample_bsdf(const Scene* scene, const Lobes* lobes, const Vec3* u, Vec3* in) {
    *in = bsdf(*scene, *lobes).sample(u->z, {u->x, u->y});
}

f32 tetrace_bsdf_pdf(const Scene* scene, const Lobes* lobes, const Vec3* in) { return bsdf(*scene, *lobes).evaluate(*in).pdf; }

void tetrace_sample_sky(const Scene* scene, const Vec3* u, LightSample* sample) { *sample = sample_sky(scene->environment, {u->x, u->y}); }

f32 tetrace_sky_pdf(const Scene* scene, const Vec3* direction) { return sky_towards(scene->environment, *direction).pdf; }

void tetrace_sample_lamps(const Scene* scene, const Vec3* u, LightSample* sample) {
    *sample = sample_lamps(*scene, splat(0.0f), total_irradiance(*scene, splat(0.0f)), u->z, {u->x, u->y});
}
}
