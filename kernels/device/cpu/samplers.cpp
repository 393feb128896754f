// Lets tests draw from each sampler and ask for its density. The product links none of this.
#include "bsdf/layered.h"
#include "light/any.h"
#include "light/environment.h"

struct Lobes {
    BsdfParameters parameters;
    Vec3 out, coat_normal;
};

static Bsdf bsdf(const KernelScene& scene, const Lobes& lobes) { return {scene.albedos, lobes.parameters, lobes.out, lobes.coat_normal}; }

extern "C" {

void tetrace_sobol(u32 seed, u32 index, u32 dimension, Vec2* pair) { *pair = Sampler{seed, index, dimension}.next_pair(); }

bool tetrace_sample_bsdf(const KernelScene* scene, const Lobes* lobes, const Vec3* u, Vec3* in) {
    const u32 kind = bsdf(*scene, *lobes).sample(u->z, {u->x, u->y}, *in);
    return kind && (kind == RAY_TRANSMISSION) == (in->z < 0.0f);
}

void tetrace_evaluate_bsdf(const KernelScene* scene, const Lobes* lobes, const Vec3* in, Scattering* scattering) {
    *scattering = bsdf(*scene, *lobes).evaluate(*in, in->z < 0.0f);
}

void tetrace_sample_sky(const KernelScene* scene, const Vec3* u, LightSample* sample) { *sample = sample_sky(scene->environment, {u->x, u->y}); }

f32 tetrace_sky_pdf(const KernelScene* scene, const Vec3* direction) { return sky_towards(scene->environment, *direction).pdf; }

void tetrace_sample_lights(const KernelScene* scene, const Vec3* u, LightSample* sample) {
    *sample = sample_lights(*scene, {}, {u->z, hash(bits_of(u->z), bits_of(u->x))}, {u->x, u->y});
}

// As the integrator finds it for a ray from the origin that ends in `hit`.
f32 tetrace_lights_pdf(const KernelScene* scene, const Vec3* direction, const Hit* hit) {
    f32 sum = 0.0f;
    suns_towards(*scene, *direction, [&](const Light&, Vec3, f32 pdf) { sum += pdf; });
    lamps_along(*scene, {}, *direction, FAR, [&](const Light&, f32, f32 pdf) { sum += pdf; });
    if (hit->copy != NONE) sum += emission_pdf(*scene, {}, *hit, surface_at(*scene, *hit, *direction, 0.0f, 0.0f, false), *direction);
    return sum;
}
}
