// All of a scene's media along one ray. Their extinction is grey, so one number is their transmittance.
#pragma once
#include "light/links.h"
#include "volume/aerial.h"
#include "volume/atmosphere.h"
#include "volume/grid.h"

// Media are numbered: the atmosphere's least density, its patches, and then each volume.
constexpr u32 FIRST_VOLUME = 2;

KERNEL_FN bool has_media(const KernelScene& scene) {
    return VOLUMES && scene.media.has_any;
}

// Which media a ray meets, and how it tracks them.
struct MediaQuery {
    // The numbers of the first medium and of the one after the last.
    u32 first;
    u32 end;
    // The link that a volume must be in, or `NO_LINK`.
    u32 link;
    u32 seed;
    f32 oversampling = 1.0f;
};

KERNEL_FN MediaQuery all_media(const KernelScene& scene, u32 seed) {
    return {0, FIRST_VOLUME + scene.media.volume_count, NO_LINK, seed};
}

// What a ray has met in the media.
struct MediaCrossing {
    // This is zero if it has collided.
    f32 transmittance;
    // Where it has collided, or `FAR`, and with which medium.
    f32 t;
    u32 medium;
};

// Tracks a ray until its transmittance falls to `level`. With a level of zero, that only estimates the whole
// transmittance. The same query then gives a collision for any level above that.
//
// Media are independent, so they are tracked one after another. After a collision, each later medium may
// still have a nearer one.
NOINLINE_FN MediaCrossing cross_media(const KernelScene& scene, Ray ray, MediaQuery query, f32 level) {
    const Media& media = scene.media;
    MediaCrossing crossing = {1.0f, FAR, NONE};
    for (u32 medium = query.first; medium < query.end; ++medium) {
        Tracker tracker = {hash(query.seed, medium), level / crossing.transmittance, query.oversampling};
        f32 t = FAR;
        if (medium < FIRST_VOLUME) {
            t = medium == 0 ? track_least_density(media.atmosphere, ray, tracker)
                            : track_patches(media.atmosphere, ray, tracker);
        } else if (const Volume& volume = media.volumes[medium - FIRST_VOLUME];
                   is_in_link(scene, query.link, volume.link_class)) {
            t = track_grid(volume.density, ray, tracker);
        }
        crossing.transmittance = max(crossing.transmittance * tracker.transmittance, LEAST_DIVISOR);
        if (t < FAR) {
            crossing = {1.0f, t, medium};
            if (level == 0.0f) {
                break;
            }
            ray.t_max = t;
            level = max(to_unit_float(hash(~query.seed, medium)), F32_STEP);
        }
    }
    return {crossing.t < FAR ? 0.0f : crossing.transmittance, crossing.t, crossing.medium};
}

// An estimate of the share of light that comes through the atmosphere and the aerial perspective.
NOINLINE_FN Vec3 air_transmittance(const KernelScene& scene, Ray ray, u32 seed) {
    const MediaQuery query = {0, FIRST_VOLUME, NO_LINK, seed};
    return aerial_transmittance(scene, ray) * cross_media(scene, ray, query, 0.0f).transmittance;
}

// The same for the volumes that are in a link.
KERNEL_FN f32 volume_transmittance(const KernelScene& scene, const Ray& ray, u32 link, u32 seed) {
    const MediaQuery query = {FIRST_VOLUME, FIRST_VOLUME + scene.media.volume_count, link, seed};
    return scene.media.volume_count ? cross_media(scene, ray, query, 0.0f).transmittance : 1.0f;
}

// How one medium scatters.
struct MediumScattering {
    Vec3 albedo;
    f32 anisotropy;
    u32 link_class;
};

KERNEL_FN MediumScattering medium_scattering(const Media& media, u32 medium) {
    if (medium < FIRST_VOLUME) {
        return {media.atmosphere.albedo, media.atmosphere.anisotropy, UNNAMED_CLASS};
    }
    const Volume& volume = media.volumes[medium - FIRST_VOLUME];
    return {volume.albedo, volume.anisotropy, volume.link_class};
}
