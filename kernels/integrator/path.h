// The one integrator: a path tracer with next-event estimation, MIS and Russian roulette.
//
// A path traces no rays itself. It says which it wants, so a back end may trace them when it suits:
//
//     start_path
//     while the path is alive:
//         trace Path::next_query, and give what it finds to shade
//         trace each Path::shadow_query that is wanted, until finish_shadow_ray accepts what it finds
//     finish_path
#pragma once
#include "film/adaptive.h"
#include "integrator/camera.h"
#include "integrator/clipping.h"
#include "integrator/shade_background.h"
#include "integrator/shade_light.h"
#include "integrator/shade_surface.h"
#include "integrator/shade_volume.h"

// Starts one sample of the pixel with this index in the film.
KERNEL_FN void start_path(const KernelScene& scene, const SampleJob& job, Path& path, u32 pixel, u32 sample) {
    path.pixel = pixel;
    const FilmPixel in_film = path.film_pixel(job);
    path.sampler = {in_film.seed(job.seed), sample};
    if (sample == 0) {
        in_film.clear();
    }

    const Ray ray = sample_camera_ray(scene, job, int(in_film.column()), int(in_film.row()), path.sampler);
    path.origin = ray.origin;
    path.direction = ray.direction;
    path.alpha_seed = path.sampler.next_bits();
    path.alive = true;
    path.clear_shadow_rays();
    path.shadow_lights[SHADOW_TO_LIGHT] = {};
    path.shadow_lights[SHADOW_TO_ENVIRONMENT] = {};
    path.radiance = make_vec3(0.0f);
    path.throughput = make_vec3(1.0f);
    path.alpha = 1.0f;
    path.distance_travelled = 0.0f;
    path.bsdf_pdf = 0.0f;
    path.bounce = 0;
    skip_clipped_start(scene.camera, path);
    if (RICH) {
        path.last = {};
        path.last.ray_kind = RAY_CAMERA;
        path.last.far_medium = NONE;
        path.last.near_medium = NONE;
    }
    if (RICH && ray.t_min > 0.0f) {
        // The sample is outside a fisheye's circle, where it sees nothing.
        path.last.t_min = FAR;
        path.throughput = make_vec3(0.0f);
        path.alpha = 0.0f;
    }
    if (PASSES) {
        path.splits = {};
    }
    if (OPEN_PBR) {
        path.interior = {};
        path.interior.distance = FAR;
        path.interior.material = NONE;
    }
}

// Dims everything that lies behind the splats on the path's ray.
KERNEL_FN void pass_splats(Path& path, SplatOcclusion splats) {
    if (SPLATS) {
        path.throughput = path.throughput * splats.transmittance;
    }
}

// Shades a ray that hits nothing that it sees.
KERNEL_FN Flight shade_miss(const KernelScene& scene, const SampleJob& job, Path& path, f32 t_visible,
                            SplatOcclusion splats) {
    const f32 t_end = min(t_visible, splats.t_stopped);
    shade_lights(scene, job, path, t_end);
    Flight flight;
    if (is_in_media(scene, path, path.medium())) {
        const bool sees_ground = path.is_camera_ray() && !job.transparent && !splats.stops_ray();
        const Ray ray = {path.origin, 0.0f, path.direction, t_end};
        flight = fly(scene, job, path, t_end,
                     sees_ground ? distance_to_aerial_ground(scene, ray) : splats.t_stopped);
    }
    see_at(scene, path, FAR);
    pass_splats(path, splats);
    shade_background(scene, job, path);
    return flight;
}

// Shades a ray that has hit a surface. If it has only to be traced again, it stays the path's ray and alive.
KERNEL_FN Flight shade_hit(const KernelScene& scene, const SampleJob& job, Path& path, const Hit& hit,
                           SplatOcclusion splats) {
    if (RICH && skip_repeated_surface(scene, path, hit, path.direction)) {
        path.alive = true;
        pass_splats(path, splats);
        return {};
    }

    const f32 width = ray_width(scene.camera, path.distance_travelled + hit.t);
    bool lacks_tiles = false;
    const TextureAccess access = {to_unit_float(path.alpha_seed), RICH && path.last.diffuse_bounces > 0,
                                  PAGING ? &lacks_tiles : nullptr,
                                  lobe_widening(width, hit.t, path.bsdf_pdf)};
    SurfaceInteraction surface =
        surface_interaction(scene, hit, path.direction, width, access, path.is_camera_ray());

    // Nothing has changed yet, so the path can ask for the same ray again while its textures are loaded.
    if (lacks_tiles) {
        path.alive = true;
        return {};
    }

    if (OPEN_PBR && is_within_subsurface(path, surface)) {
        path.last.t_min = hit.t * (1.0f + 4.0f * F32_STEP) + surface.ray_offset;
        path.alive = true;
        return {};
    }

    shade_lights(scene, job, path, SPLATS ? min(hit.t, splats.t_stopped) : hit.t);
    Flight flight;
    if (is_in_media(scene, path, medium_before(path, surface))) {
        // What stands for another layer or for the plate has its aerial perspective there.
        const bool is_cut_out =
            path.is_camera_ray() && (copy_flags(scene, hit.copy) & (COPY_HOLDOUT | COPY_CATCHER));
        flight = fly(scene, job, path, hit.t, is_cut_out ? FAR : hit.t);
    }

    // The camera's ray gives its pixel the surface's alpha and data, even if it is scattered before.
    if (!flight.is_scattered() || path.is_camera_ray()) {
        see_at(scene, path, hit.t);
        path.distance_travelled += hit.t;
        pass_splats(path, splats);
        shade_surface(scene, job, path, hit, surface, splats, flight);
    }
    return flight;
}

// Shades the events along the path's ray: the lights that it crosses, and then a surface, a medium or the
// background.
KERNEL_FN void shade(const KernelScene& scene, const SampleJob& job, Path& path, const Hit& hit,
                     SplatOcclusion splats = {}) {
    path.alive = false;
    path.clear_shadow_rays();

    if (path.is_walking() && is_miss(hit)) {
        shade_lights(scene, job, path, min(path.interior.distance, splats.t_stopped));
        pass_splats(path, splats);
        scatter_in_interior(path);
        return;
    }

    const bool is_from_camera = path.is_camera_ray();
    const f32 t_visible = visible_distance(scene.camera, path);
    const Flight flight = is_miss(hit) || hit.t > t_visible ? shade_miss(scene, job, path, t_visible, splats)
                                                            : shade_hit(scene, job, path, hit, splats);

    // Put the media's alpha over that of what the camera's ray has ended on, unless that is to be traced
    // again.
    if ((VOLUMES || DEEP) && is_from_camera && !(path.alive && path.is_camera_ray())) {
        const f32 seen = flight.transmittance * path.alpha;
        if (DEEP) {
            add_deep(path.film_pixel(job), path.splits.depth, {make_vec3(0.0f), seen * splats.transmittance});
        }
        path.alpha = flight.transmittance < 1.0f ? 1.0f - (flight.transmittance - seen) : path.alpha;
    }
    if (flight.is_scattered()) {
        shade_volume(scene, job, path, flight);
    }
}

// Adds a path that has ended, and whose shadow rays have been traced, to the film.
KERNEL_FN void finish_path(const SampleJob& job, const Path& path) {
    path.film_pixel(job).add_sample({path.radiance, path.alpha});
}
