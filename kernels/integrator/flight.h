// A ray's flight through the atmosphere and the volumes, from its origin to what it has hit. It either gets
// there, or is scattered on the way.
#pragma once
#include "integrator/radiance.h"
#include "volume/emission.h"
#include "volume/media.h"

// The camera's rays track media at this many times the points, since their noise shows in the alpha.
constexpr f32 CAMERA_OVERSAMPLING = 4.0f;
// The most points at which a volume's emission is taken, on the camera's rays and on others.
constexpr u32 CAMERA_EMISSION_POINTS = 64;
constexpr u32 SCATTERED_EMISSION_POINTS = 8;

// How a flight has ended. By default there were no media.
struct Flight {
    // For the camera's ray: the share of it that gets through, whether or not this sample does.
    f32 transmittance = 1.0f;
    // Where it is scattered, or `FAR`, and by which medium.
    f32 t = FAR;
    u32 medium = NONE;
    // The path's throughput and its length, on arriving there.
    Vec3 throughput = {};
    f32 distance_travelled = 0.0f;

    KERNEL_FN bool is_scattered() const {
        return VOLUMES && t < FAR;
    }
};

// Whether the path's ray travels through the scene's media. They do not fill solids.
KERNEL_FN bool is_in_media(const KernelScene& scene, const Path& path, u32 solid) {
    return has_media(scene) && solid == NONE && !path.is_under_surface() && path.last.t_min < FAR;
}

// An estimate of the light that the media let through from a point on the path's ray. `link` has the volumes
// that count.
KERNEL_FN Vec3 transmittance_along_path(const KernelScene& scene, const Path& path, f32 t, u32 link) {
    if (!is_in_media(scene, path, path.medium())) {
        return make_vec3(1.0f);
    }
    const Ray ray = {path.origin, 0.0f, path.direction, t};
    const u32 seed = hash(path.alpha_seed, float_as_uint(t));
    return air_transmittance(scene, ray, seed) * volume_transmittance(scene, ray, link, seed);
}

// The probability that the camera's ray is scattered. Thin haze gets more than its share, and so does what is
// seen through thick fog, since either may be the brighter.
KERNEL_FN f32 camera_scatter_probability(f32 transmittance) {
    const f32 scattered = safe_sqrt(1.0f - transmittance);
    return scattered / (scattered + safe_sqrt(transmittance));
}

// Decides the flight of the camera's ray, and returns the weight of that outcome.
KERNEL_FN f32 draw_camera_flight(const KernelScene& scene, const FilmPixel& pixel, const Ray& ray,
                                 MediaQuery query, Vec2 u, Flight& flight) {
    query.oversampling = CAMERA_OVERSAMPLING;
    flight.transmittance = cross_media(scene, ray, query, 0.0f).transmittance;
    const f32 opacity = 1.0f - flight.transmittance;
    const f32 probability = camera_scatter_probability(flight.transmittance);
    const bool scatters = u.x < probability;

    // The albedo and a deep frame need a point of the media in every sample.
    if (scatters || (opacity > 0.0f && (pixel.has(SUM_ALBEDO) || is_deep(pixel)))) {
        const f32 level = 1.0f - opacity * (scatters ? u.x / probability : u.y);
        const MediaCrossing collision =
            cross_media(scene, ray, query, clamp(level, F32_STEP, 1.0f - F32_STEP));
        if (collision.t < FAR) {
            pixel.add(SUM_ALBEDO, 0, medium_scattering(scene.media, collision.medium).albedo * opacity);
            add_deep(pixel, camera_depth(scene.camera, ray, collision.t), {make_vec3(0.0f), opacity});
        }
        if (scatters) {
            flight.t = collision.t;
            flight.medium = collision.medium;
            // Rounding may leave no collision at a level this close to the transmittance.
            return collision.t < FAR ? opacity / probability : 0.0f;
        }
    }
    return flight.transmittance / (1.0f - probability);
}

// Adds the light that the air scatters into a ray, and dims what lies beyond it.
KERNEL_FN void add_aerial_perspective(const KernelScene& scene, const SampleJob& job, Path& path,
                                      const Ray& ray) {
    const Vec3 transmittance = aerial_transmittance(scene, ray);
    const Vec3 light = (make_vec3(1.0f) - transmittance) * aerial_radiance(scene, ray.direction);
    const f32 share =
        add_light(job, path, path.throughput * light, {SUM_VOLUME_SPLITS, VOLUME_DIRECT}, scene.sky_group);
    if (path.is_camera_ray() && share > 0.0f) {
        path.film_pixel(job).add(SUM_AERIAL, 0, path.throughput * light);
    }
    path.throughput = path.throughput * transmittance;
}

// Flies the path's ray up to `t_end`, and adds the light that the media give it on the way. The path's
// throughput becomes that at the ray's end, which is zero if it is scattered before.
//
// `t_veiled` is how far off its end is for aerial perspective, or `FAR` for none.
KERNEL_FN Flight fly(const KernelScene& scene, const SampleJob& job, Path& path, f32 t_end, f32 t_veiled) {
    Ray ray = {path.origin, 0.0f, path.direction, t_end};
    const Vec2 u = path.sampler.next_2d();
    MediaQuery query = all_media(scene, path.sampler.next_bits());
    // A catcher's plate has its own air.
    if (path.is_on_catcher()) {
        query.first = FIRST_VOLUME;
    }

    Flight flight;
    if (path.is_camera_ray()) {
        const f32 weight = draw_camera_flight(scene, path.film_pixel(job), ray, query, u, flight);
        path.throughput = path.throughput * weight;
    } else {
        const MediaCrossing collision = cross_media(scene, ray, query, max(u.x, F32_STEP));
        flight.t = collision.t;
        flight.medium = collision.medium;
    }

    // The path passes each point as often as light does, so what it passes needs no dimming.
    ray.t_max = min(t_end, flight.t);
    if (scene.media.volume_count) {
        const u32 points = path.is_camera_ray() ? CAMERA_EMISSION_POINTS : SCATTERED_EMISSION_POINTS;
        const RayEmission emission = emission_along(scene.media, ray, points, u.y);
        see_at(scene, path, emission.t);
        add_light(job, path, path.throughput * emission.radiance, {SUM_VOLUME_SPLITS, VOLUME_EMISSION},
                  GROUP_EMISSION);
    }
    see_at(scene, path, ray.t_max);
    ray.t_max = flight.is_scattered() ? flight.t : t_veiled;
    if (scene.media.has_aerial && ray.t_max < FAR && !path.is_on_catcher()) {
        add_aerial_perspective(scene, job, path, ray);
    }

    if (flight.is_scattered()) {
        flight.throughput = path.throughput;
        flight.distance_travelled = path.distance_travelled + flight.t;
        path.throughput = make_vec3(0.0f);
    }
    return flight;
}
