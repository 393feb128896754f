// The event of a ray that hits a surface.
#pragma once
#include "film/data_passes.h"
#include "integrator/direct_light.h"
#include "integrator/scatter.h"
#include "integrator/shade_background.h"

// Turns a surface into a shadow catcher, which is measured as a white matte surface by its two shadow rays
// alone. The host gives it its alpha.
KERNEL_FN void become_shadow_catcher(const KernelScene& scene, const SampleJob& job, Path& path,
                                     SurfaceInteraction& surface) {
    const FilmPixel pixel = path.film_pixel(job);
    catcher_coverage(pixel) += 1.0f;
    if (!job.transparent) {
        pixel.add(SUM_CATCHER, CATCHER_BACKGROUND, background_radiance(scene, job, path));
    }

    surface.parameters = {};
    surface.parameters.base_color = make_vec3(1.0f);
    surface.parameters.roughness = 1.0f;
    surface.emission = make_vec3(0.0f);
    path.alpha = 0.0f;
    path.last.ray_kind = RAY_CATCHER;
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
    add_light(job, path, path.throughput * surface.emission * weight, SPLIT_EMISSION);
}

// The medium that the path's ray has come through. The back of a solid proves that the ray was inside it.
KERNEL_FN u32 medium_before(const Path& path, const SurfaceInteraction& surface) {
    return surface.parameters.solid && !surface.front_facing ? surface.material : path.medium();
}

// The medium on the far side of a surface that has `near_medium` on its near side.
KERNEL_FN u32 medium_beyond(const SurfaceInteraction& surface, u32 near_medium) {
    if (!surface.parameters.solid) {
        return near_medium;
    }
    return surface.front_facing ? surface.material : NONE;
}

// Makes this the path's last surface, from which its next rays start.
KERNEL_FN void bounce_at(Path& path, const Hit& hit, const SurfaceInteraction& surface, const Bsdf& bsdf) {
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
    last.transmits = bsdf.transmits();
}

// Adds the surface's emission, aims its shadow rays, and scatters the path.
KERNEL_FN void shade_surface(const KernelScene& scene, const SampleJob& job, Path& path, const Hit& hit,
                             SurfaceInteraction& surface, SplatOcclusion splats) {
    // Account for what happens before the light scatters. Only the camera sees holdouts and catchers as such.
    if (RICH) {
        const u32 flags = path.is_camera_ray() ? copy_flags(scene, hit.copy) : 0;
        const u32 medium = medium_before(path, surface);
        if (flags & COPY_HOLDOUT) {
            path.alpha = 0.0f;
            return;
        }
        path.throughput = path.throughput * medium_transmittance(scene, medium, hit.t);
        if (PASSES && (flags & COPY_CATCHER)) {
            become_shadow_catcher(scene, job, path, surface);
        } else if (PATTERNS && surface.coverage < 1.0f) {
            weigh_transparent_hit(path, surface);
        }
        add_surface_emission(scene, job, path, hit, surface);
        path.last.near_medium = medium;
        path.last.far_medium = medium_beyond(surface, medium);
    }

    const Basis basis(surface.shading_normal);
    const Bsdf bsdf(scene.albedos, surface.parameters, basis.to_local(-path.direction),
                    basis.to_local(surface.coat_normal));

    // Describe the surface that the camera sees, unless a splat has taken its place.
    if (PASSES && path.is_camera_ray() && !path.is_on_catcher() && !splats.stops_ray()) {
        add_data_passes(scene, path.film_pixel(job), hit.copy, surface.material, bsdf.albedo,
                        surface.shading_normal);
    }

    // A catcher casts its shadow rays whatever the limits on bounces, and nothing more.
    if (!path.is_on_catcher() && (path.bounce == job.bounces || (RICH && path.last.at_bounce_limit))) {
        return;
    }
    bounce_at(path, hit, surface, bsdf);
    const Vec2 u_choices = path.sampler.next_2d();
    sample_direct_light(scene, job, path, surface, basis, bsdf, u_choices.x);
    if (!path.is_on_catcher()) {
        scatter(scene, job, path, surface, basis, bsdf, u_choices.y);
    }
}
