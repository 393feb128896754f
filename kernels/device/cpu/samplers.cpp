// Lets tests draw from each sampler and ask for its density. The product links none of this.
namespace samplers {
#include "bsdf/hair.h"
#include "bsdf/make_bsdf.h"
#include "light/environment.h"
#include "light/lights.h"
#include "util/sampler.h"

// What a test makes a BSDF from.
struct BsdfSetup {
    BsdfParameters parameters;
    Vec3 wo;
    Vec3 coat_normal;
    // The material's constants for OpenPBR's own inputs.
    PatternSet set;

    Vec3 open_pbr(u32 input) const {
        return set.open_pbr_values[input - FIRST_OPEN_PBR_INPUT];
    }
};

// A fibre along z, and the ray that meets it.
struct FibreSetup {
    Hair hair;
    Vec3 color;
    f32 ior;
    Vec3 wo;
    f32 offset;

    HairBsdf bsdf() const {
        return {hair, color, ior, wo, offset};
    }
};

// The room that `Bsdf` in src/device/cpu/samplers.rs has.
static_assert(sizeof(Bsdf) <= 512 && alignof(Bsdf) <= 8);

extern "C" {

void tetrace_sobol(u32 seed, u32 index, u32 dimension, Vec2* pair) {
    *pair = Sampler{seed, index, dimension}.next_2d();
}

void tetrace_make_bsdf(const KernelScene* scene, const BsdfSetup* setup, Bsdf* bsdf) {
    const OpenPbrLayers layers =
        setup->set.open_pbr_inputs ? open_pbr_layers_at(*scene, *setup, setup->parameters) : OpenPbrLayers{};
    const Basis basis({0.0f, 0.0f, 1.0f});
    *bsdf = make_bsdf(scene->albedos, setup->parameters, layers, basis, setup->wo, setup->coat_normal);
}

// Returns whether the integrator would keep the direction, and evaluate the BSDF for it.
bool tetrace_sample_bsdf(const Bsdf* bsdf, const Vec3* u, Vec3* wi) {
    const u32 kind = bsdf->sample(u->z, {u->x, u->y}, *wi);
    return kind != RAY_LOST && kind != RAY_SUBSURFACE && (kind == RAY_TRANSMISSION) == (wi->z < 0.0f);
}

void tetrace_evaluate_bsdf(const Bsdf* bsdf, const Vec3* wi, BsdfEval* eval) {
    *eval = bsdf->evaluate(*wi, wi->z < 0.0f);
}

void tetrace_sample_hair(const FibreSetup* fibre, const Vec3* u, Vec3* wi) {
    fibre->bsdf().sample(u->z, {u->x, u->y}, *wi);
}

void tetrace_evaluate_hair(const FibreSetup* fibre, const Vec3* wi, BsdfEval* eval) {
    *eval = fibre->bsdf().evaluate(*wi);
}

void tetrace_sample_sky(const KernelScene* scene, const Vec3* u, LightSample* sample) {
    *sample = sample_environment(scene->environment, {u->x, u->y});
}

f32 tetrace_sky_pdf(const KernelScene* scene, const Vec3* direction) {
    return evaluate_environment(scene->environment, *direction).pdf;
}

// Samples the lights for a receiver at the origin.
void tetrace_sample_lights(const KernelScene* scene, const Vec3* u, LightSample* sample) {
    const ChoiceSampler choices = {u->z, hash(float_as_uint(u->z), float_as_uint(u->x))};
    *sample = sample_lights(*scene, {}, choices, {u->x, u->y});
}

// The density of that sampling, as the integrator finds it for a ray from the origin that ends in `hit`.
f32 tetrace_lights_pdf(const KernelScene* scene, const Vec3* direction, const Hit* hit) {
    const Receiver receiver = {};
    f32 sum = 0.0f;
    for_each_sun_towards(*scene, *direction, [&](const Light&, Vec3, f32 pdf) { sum += pdf; });
    for_each_light_along(*scene, receiver, *direction, FAR, [&](const Light&, f32, f32 pdf) { sum += pdf; });
    if (is_hit(*hit)) {
        const SurfaceInteraction surface = surface_interaction(*scene, *hit, *direction, 0.0f, {}, false);
        sum += emission_pdf(*scene, receiver, *hit, surface, *direction);
    }
    return sum;
}

} // extern "C"
} // namespace samplers
