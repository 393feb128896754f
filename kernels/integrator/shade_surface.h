// The event of a ray that hits a surface.
#pragma once
#include "bsdf/dispersion.h"
#include "bsdf/make_bsdf.h"
#include "film/data_passes.h"
#include "integrator/direct_light.h"
#include "integrator/flight.h"
#include "integrator/scatter.h"
#include "integrator/shade_background.h"

// Turns a surface into a shadow catcher, which is measured as a white matte surface. The host gives it its
// alpha. `transmittance` is the share of it that shows through the media.
KERNEL_FN void become_shadow_catcher(const KernelScene& scene, const SampleJob& job, Path& path,
                                     SurfaceInteraction& surface, f32 transmittance) {
    const FilmPixel pixel = path.film_pixel(job);
    catcher_coverage(pixel) += transmittance;
    if (is_deep(pixel)) {
        catcher_depth(pixel) += transmittance * path.splits.depth;
    }
    if (!job.transparent) {
        pixel.add(SUM_CATCHER, CATCHER_BACKGROUND, background_radiance(scene, job, path) * transmittance);
    }

    surface.parameters = {};
    surface.parameters.base_color = make_vec3(1.0f);
    surface.parameters.roughness = 1.0f;
    surface.layers = {};
    surface.fibre.hair = nullptr;
    surface.emission = make_vec3(0.0f);
    path.alpha = 0.0f;
    path.last.ray_kind = RAY_CATCHER;
    // A shadow lies on a plate that has no noise, so it takes the same random numbers in every frame.
    path.sampler.seed = pixel.seed(job.steady_seed);
}

// A transparent surface stops only a share of rays, which stand for all of them. Its alpha is its opacity.
KERNEL_FN void weigh_transparent_hit(Path& path, const SurfaceInteraction& surface) {
    path.throughput = path.throughput / surface.coverage;
    if (path.is_camera_ray()) {
        path.alpha = surface.opacity / surface.coverage;
    }
}

KERNEL_FN void add_surface_emission(const KernelScene& scene, const SampleJob& job, Path& path,
                                    const Hit& hit, const SurfaceInteraction& surface) {
    if (!(max_component(surface.emission) > 0.0f)) {
        return;
    }
    const f32 light_pdf =
        path.is_camera_ray() ? 0.0f : emission_pdf(scene, path.receiver(), hit, surface, path.direction);
    const f32 weight = mis_weight_of_bsdf_sample(job, path, light_pdf);
    add_light(job, path, path.throughput * surface.emission * weight, {SUM_SPLITS, SPLIT_EMISSION},
              GROUP_EMISSION);
}

// The medium that the path's ray has come through. The back of a solid proves that the ray was inside it.
KERNEL_FN u32 medium_before(const Path& path, const SurfaceInteraction& surface) {
    return surface.parameters.solid && !surface.front_facing ? surface.material : path.medium();
}

// What the way to a surface leaves of the path's light, over the probability that the path has come so far.
KERNEL_FN Vec3 arrival_weight(const KernelScene& scene, const Path& path, u32 medium, f32 distance) {
    if (path.is_under_surface() && !path.is_walking()) {
        return make_vec3(1.0f);
    }
    const Vec3 transmittance = path.is_under_surface() ? exp(path.interior.extinction * -distance)
                                                       : medium_transmittance(scene, medium, distance);
    return path.is_walking() ? transmittance / reach_probability(path, distance) : transmittance;
}

// Gives glass the index of the path's wavelength. A path has the same one at every surface.
KERNEL_FN void disperse(Path& path, SurfaceInteraction& surface) {
    constexpr u32 WAVELENGTH_DIMENSION = NONE;
    const f32 place = Sampler{path.sampler.seed, path.sampler.index, WAVELENGTH_DIMENSION}.next_2d().x;
    f32& eta = surface.parameters.eta;
    const f32 ior = max(dispersed_ior(max(eta, 1.0f / eta), surface.layers.dispersion, place), LEAST_ETA);
    eta = eta > 1.0f ? ior : 1.0f / ior;
    if (!path.interior.has_wavelength) {
        path.throughput = path.throughput * spectrum_color(place);
        path.interior.has_wavelength = true;
    }
}

// The medium on the far side of a surface that has `near_medium` on its near side.
KERNEL_FN u32 medium_beyond(const SurfaceInteraction& surface, u32 near_medium) {
    if (!surface.parameters.solid) {
        return near_medium;
    }
    return surface.front_facing ? surface.material : NONE;
}

// Makes this the path's last surface, from which its next rays start.
KERNEL_FN void bounce_at(Path& path, const Hit& hit, const SurfaceInteraction& surface, bool transmits) {
    ++path.bounce;
    path.origin = surface.near_origin;
    if (!RICH) {
        return;
    }
    LastBounce& last = path.last;
    last.geometric_normal = surface.geometric_normal;
    last.seam_gap = surface.seam_gap;
    last.far_origin = surface.far_origin;
    last.t_min = 0.0f;
    last.copy = hit.copy;
    last.source = surface.source;
    last.front_facing = surface.front_facing;
    last.transmits = transmits;
}

// Aims a surface's shadow rays and scatters the path, unless that has bounced enough. `is_exit` says whether
// the path comes out of a subsurface here.
template <class AnyBsdf>
KERNEL_FN void bounce_off(const KernelScene& scene, const SampleJob& job, Path& path, const Hit& hit,
                          const SurfaceInteraction& surface, const Basis& basis, const AnyBsdf& bsdf,
                          Vec3 albedo, bool is_exit, SplatOcclusion splats, const Flight& flight) {
    // Describe the surface that the camera sees, unless a splat has taken its place.
    if (PASSES && path.is_camera_ray() && !path.is_on_catcher() && !splats.stops_ray()) {
        add_data_passes(scene, path.film_pixel(job), hit.copy, surface.material,
                        min(albedo, make_vec3(1.0f)) * flight.transmittance,
                        surface.shading_normal * flight.transmittance);
    }
    if (flight.is_scattered()) {
        return;
    }

    // Going under a surface and coming out again are one bounce.
    if (OPEN_PBR) {
        path.last.is_subsurface_exit = is_exit;
    }
    if (is_exit) {
        path.interior.material = NONE;
        --path.bounce;
    }

    // A catcher casts its shadow rays whatever the limits on bounces, and scatters only for its own pass.
    const bool is_last = has_bounced_enough(job, path);
    if (is_last && !path.is_on_catcher()) {
        return;
    }
    bounce_at(path, hit, surface, bsdf.transmits());
    const Vec2 u_choices = path.sampler.next_2d();
    sample_direct_light(scene, job, path, surface, basis, bsdf, u_choices.x);
    if (!path.is_on_catcher() || (!is_last && path.film_pixel(job).has(SUM_SHADOW))) {
        scatter(scene, job, path, surface, basis, bsdf, u_choices.y);
    }
}

// The same for a fibre. Its albedo is the colour of a mass of such fibres.
KERNEL_FN void bounce_off_hair(const KernelScene& scene, const SampleJob& job, Path& path, const Hit& hit,
                               const SurfaceInteraction& surface, SplatOcclusion splats,
                               const Flight& flight) {
    const Vec3 color = surface.parameters.base_color;
    const f32 ior = max(surface.parameters.eta, 1.0f / surface.parameters.eta);
    const Basis basis = hair_basis(surface.fibre.tangent, -path.direction);
    const HairBsdf bsdf(*surface.fibre.hair, color, ior, basis.to_local(-path.direction),
                        surface.fibre.offset);
    bounce_off(scene, job, path, hit, surface, basis, bsdf, color, false, splats, flight);
}

// Adds the surface's emission, aims its shadow rays, and scatters the path.
KERNEL_FN void shade_surface(const KernelScene& scene, const SampleJob& job, Path& path, const Hit& hit,
                             SurfaceInteraction& surface, SplatOcclusion splats, const Flight& flight) {
    // From a catcher's ray on, the path is an ordinary one. No light was sampled for what that ray finds.
    if (path.is_on_catcher()) {
        path.last.ray_kind = RAY_DIFFUSE;
        path.bsdf_pdf = FAR;
    }

    const bool is_exit = leaves_subsurface(path, surface);
    if (is_exit) {
        become_subsurface_exit(surface);
    }

    // Account for what happens before the light scatters. Only the camera sees holdouts and catchers as such.
    if (RICH) {
        const u32 flags = path.is_camera_ray() ? copy_flags(scene, hit.copy) : 0;
        const u32 medium = medium_before(path, surface);
        if (flags & COPY_HOLDOUT) {
            path.alpha = 0.0f;
            return;
        }
        path.throughput = path.throughput * arrival_weight(scene, path, medium, hit.t);
        if (PASSES && (flags & COPY_CATCHER)) {
            become_shadow_catcher(scene, job, path, surface, flight.transmittance);
        } else if (PATTERNS && surface.coverage < 1.0f) {
            weigh_transparent_hit(path, surface);
        }
        add_surface_emission(scene, job, path, hit, surface);
        path.last.near_medium = medium;
        path.last.far_medium = medium_beyond(surface, medium);
    }

    if (CURVES && surface.fibre.hair) {
        bounce_off_hair(scene, job, path, hit, surface, splats, flight);
        return;
    }

    Basis basis(surface.shading_normal);
    if (OPEN_PBR && surface.layers.is_used) {
        flatten_shallow_subsurface(surface);
        if (surface.layers.anisotropy > 0.0f) {
            basis.align_with(surface.layers.tangent);
        }
        if (surface.layers.dispersion > 0.0f && surface.parameters.solid) {
            disperse(path, surface);
        }
    }
    const Bsdf bsdf = make_bsdf(scene.albedos, surface.parameters, surface.layers, basis, -path.direction,
                                surface.coat_normal);

    bounce_off(scene, job, path, hit, surface, basis, bsdf, bsdf.albedo, is_exit, splats, flight);
}
