// The event of a ray that the atmosphere or a volume scatters.
#pragma once
#include "integrator/direct_light.h"
#include "integrator/flight.h"
#include "integrator/scatter.h"
#include "volume/phase.h"

// A phase function, with what sampling lights needs of a BSDF.
struct PhaseBsdf {
    f32 anisotropy;

    KERNEL_FN BsdfEval evaluate(Vec3 wi, bool) const {
        const f32 value = henyey_greenstein(anisotropy, wi.z);
        return {make_vec3(value), make_vec3(value), value};
    }
};

// A light's diffuse multiplier is the one that acts on media.
KERNEL_FN Vec3 diffuse_lobes_share(const PhaseBsdf&, BsdfEval, Vec3, bool) {
    return make_vec3(1.0f);
}

// Makes a point in a medium the path's last vertex. It has no sides, and the path's counts of bounces go on.
KERNEL_FN void bounce_in_medium(Path& path, Vec3 position, u32 link_class) {
    if (PASSES && path.is_camera_ray()) {
        path.splits.first = FIRST_IN_MEDIUM;
    }
    if (OPEN_PBR) {
        // The surface behind, which the camera's ray describes but does not reach, has no say.
        path.interior.has_wavelength = path.interior.has_wavelength && !path.is_camera_ray();
        path.last.is_subsurface_exit = false;
    }
    ++path.bounce;
    path.origin = position;

    LastBounce& last = path.last;
    last.geometric_normal = make_vec3(0.0f);
    last.far_origin = position;
    last.t_min = 0.0f;
    last.copy = NONE;
    last.source = link_class;
    last.near_medium = NONE;
    last.far_medium = NONE;
    last.set_diffuse_share(make_vec3(1.0f));
    last.ray_kind = RAY_DIFFUSE;
    last.transmits = true;
}

// Aims the shadow rays of the point where a flight has ended, and scatters the path.
KERNEL_FN void shade_volume(const KernelScene& scene, const SampleJob& job, Path& path,
                            const Flight& flight) {
    const MediumScattering medium = medium_scattering(scene.media, flight.medium);
    path.throughput = flight.throughput * medium.albedo;
    if (has_bounced_enough(job, path) || !(max_component(path.throughput) > 0.0f)) {
        return;
    }
    see_at(scene, path, flight.t);
    path.distance_travelled = flight.distance_travelled;
    bounce_in_medium(path, path.origin + path.direction * flight.t, medium.link_class);

    const PhaseBsdf phase = {clamp(medium.anisotropy, -GREATEST_ANISOTROPY, GREATEST_ANISOTROPY)};
    const Basis basis(path.direction);
    SurfaceInteraction point = {};
    point.far_origin = path.origin;
    sample_direct_light(scene, job, path, point, basis, phase, path.sampler.next_2d().x);

    // Directions are drawn as the phase function has them, so the throughput stays.
    const Vec3 wi = sample_henyey_greenstein(phase.anisotropy, path.sampler.next_2d());
    path.direction = normalize(basis.to_world(wi));
    path.bsdf_pdf = henyey_greenstein(phase.anisotropy, wi.z);
    play_roulette(scene, path, false);
}
