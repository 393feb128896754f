// Draws the direction in which a path leaves a surface, and ends it by Russian roulette.
#pragma once
#include "integrator/interior.h"
#include "integrator/light_controls.h"

// Russian roulette spares a path's first scattered ray, which also finds direct light. It spares the second
// if that still carries this share of the light.
constexpr f32 SPARED_WEIGHT = 0.25f;

// Counts a bounce that makes a ray of this `RAY_` kind, against the job's limit on each kind.
KERNEL_FN void count_bounce(const SampleJob& job, LastBounce& last, u32 kind) {
    last.ray_kind = u16(kind);
    last.diffuse_bounces += kind == RAY_DIFFUSE;
    last.specular_bounces += kind == RAY_SPECULAR;
    last.transmission_bounces += kind == RAY_TRANSMISSION;
    last.at_bounce_limit = last.diffuse_bounces >= job.bounce_limits[0] ||
                           last.specular_bounces >= job.bounce_limits[1] ||
                           last.transmission_bounces >= job.bounce_limits[2];
}

// The probability that a path goes on, once it has scattered to the far side of its surface or to the near
// one.
KERNEL_FN f32 survival_probability(const KernelScene& scene, const Path& path, bool transmitted) {
    f32 weight = max_component(path.throughput);
    if (RICH) {
        // What a path loses on entering a solid, it regains on leaving.
        const u32 medium = path.last.medium(transmitted);
        if (medium != NONE) {
            weight *= square(scene.materials[medium].parameters.eta);
        }
    }
    if (path.bounce == 1) {
        return f32(weight > 0.0f);
    }
    // The square root is gentler on dark surfaces, where a rare path that is bright would show.
    return min(path.bounce == 2 ? safe_sqrt(weight / SPARED_WEIGHT) : weight, 1.0f);
}

// Whether the job's limits keep the path from bouncing again.
KERNEL_FN bool has_bounced_enough(const SampleJob& job, const Path& path) {
    return path.bounce >= job.bounces || (RICH && path.last.at_bounce_limit);
}

// Plays Russian roulette, and makes a path that survives alive again.
KERNEL_FN void play_roulette(const KernelScene& scene, Path& path, bool transmitted) {
    const f32 survival = survival_probability(scene, path, transmitted);
    if (path.sampler.next_2d().x < survival) {
        path.throughput = path.throughput / survival;
        path.alive = true;
        path.alpha_seed = path.sampler.next_bits();
    }
}

// Sends a path under its surface. The bounce is counted where it comes out again.
KERNEL_FN void scatter_under_surface(const KernelScene& scene, Path& path, const SurfaceInteraction& surface,
                                     const Bsdf& bsdf) {
    // A direction that only the shading normal takes for inward is mirrored, so that no light is lost.
    const f32 outward = max(dot(path.direction, surface.geometric_normal), 0.0f);
    path.direction = path.direction - surface.geometric_normal * (2.0f * outward);
    path.throughput = path.throughput * bsdf.open_pbr.subsurface_weight / bsdf.probabilities[LOBE_SUBSURFACE];
    path.bsdf_pdf = FAR;
    path.last.far_medium = path.last.near_medium;
    if (PASSES && path.bounce == 1) {
        path.splits.diffuse = make_vec3(1.0f);
    }
    enter_subsurface(path, surface);
    choose_interior(scene, path);
    path.alive = path.passes_through(path.direction);
}

// Whether the path goes on in a direction that a surface's BSDF has drawn as a ray of this kind. It does not
// if the true surface and the shading normal disagree on its side, or if it has been sent under the surface.
KERNEL_FN bool leaves_surface(const KernelScene& scene, Path& path, const SurfaceInteraction& surface,
                              const Bsdf& bsdf, u32& kind, bool transmitted) {
    if (OPEN_PBR && kind == RAY_SUBSURFACE) {
        scatter_under_surface(scene, path, surface, bsdf);
        return false;
    }
    return kind != RAY_LOST && transmitted == (kind == RAY_TRANSMISSION);
}

// Hair scatters over the whole sphere, and the side alone decides the ray's kind.
KERNEL_FN bool leaves_surface(const KernelScene&, Path&, const SurfaceInteraction&, const HairBsdf&,
                              u32& kind, bool transmitted) {
    kind = transmitted ? RAY_TRANSMISSION : RAY_SPECULAR;
    return true;
}

// Gives the path its next ray, and makes it alive again if it is to go on. `u_lobe` chooses the BSDF's lobe.
template <class AnyBsdf>
KERNEL_FN void scatter(const KernelScene& scene, const SampleJob& job, Path& path,
                       const SurfaceInteraction& surface, const Basis& basis, const AnyBsdf& bsdf,
                       f32 u_lobe) {
    // Draw a direction.
    Vec3 wi;
    u32 kind = bsdf.sample(u_lobe, path.sampler.next_2d(), wi);
    path.direction = normalize(basis.to_world(wi));
    const bool transmitted = !(dot(path.direction, surface.geometric_normal) > 0.0f);
    if (!leaves_surface(scene, path, surface, bsdf, kind, transmitted)) {
        return;
    }

    // Weight it by all the lobes together.
    const BsdfEval eval = bsdf.evaluate(wi, transmitted);
    if (!(eval.pdf > 0.0f)) {
        return;
    }
    path.bsdf_pdf = eval.pdf;
    path.throughput = path.throughput * eval.value / eval.pdf;
    if (PASSES && path.bounce == 1 && !path.has_left_subsurface()) {
        path.splits.diffuse = diffuse_share(eval);
        path.splits.first = path.is_on_catcher() ? FIRST_ON_CATCHER
                            : transmitted        ? FIRST_TRANSMITTED
                                                 : FIRST_REFLECTED;
    }
    if (LUX && (scene.light_controls & CONTROL_MULTIPLIERS)) {
        path.last.set_diffuse_share(diffuse_lobes_share(bsdf, eval, wi, transmitted));
    }
    if (RICH && !path.is_on_catcher()) {
        count_bounce(job, path.last, path.has_left_subsurface() ? RAY_DIFFUSE : kind);
    }

    play_roulette(scene, path, transmitted);
    if (OPEN_PBR && path.alive) {
        // A solid within a subsurface has a medium of its own.
        if (transmitted && surface.parameters.solid) {
            path.interior.material = NONE;
        }
        choose_interior(scene, path);
    }
}
