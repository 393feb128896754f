// What a path carries between its rays, and the rays that it asks for.
#pragma once
#include "film/film.h"
#include "geom/interaction.h"
#include "light/sample.h"
#include "util/sampler.h"

// Each surface may cast a shadow ray to one of the lights, and another to the environment.
constexpr u32 SHADOW_TO_LIGHT = 0;
constexpr u32 SHADOW_TO_ENVIRONMENT = 1;
constexpr u32 SHADOW_RAYS = 2;

// Light that reaches the path's last surface unless something is in the way.
struct alignas(16) ShadowRay {
    Vec3 direction;
    // This is zero if there is no such ray.
    f32 distance;
    // What the light adds to the path's radiance.
    Vec3 contribution;
    u32 alpha_seed;

    KERNEL_FN bool is_wanted() const {
        return distance > 0.0f;
    }
};

// What `PASSES` and `LUX` must know of a shadow ray's light, in one word.
struct ShadowLight {
    static constexpr u32 LINK_SHIFT = 8;
    static constexpr u32 WEIGHT_SHIFT = 16;
    static constexpr u32 WHOLE_WEIGHT = 65535;

    u32 bits;

    KERNEL_FN static ShadowLight of(u32 group, u32 link, f32 weight) {
        return {group | link << LINK_SHIFT | u32(clamp01(weight) * f32(WHOLE_WEIGHT) + 0.5f) << WEIGHT_SHIFT};
    }

    KERNEL_FN u32 group() const {
        return byte_of(bits, 0);
    }

    // Its shadow link.
    KERNEL_FN u32 link() const {
        return LUX ? byte_of(bits, 1) : NO_LINK;
    }

    // With a shadow link: the MIS weight, which the ray's contribution then lacks.
    KERNEL_FN f32 weight() const {
        return f32(bits >> WEIGHT_SHIFT) / f32(WHOLE_WEIGHT);
    }
};

// The part of a path that every shot needs.
struct PathCore {
    ShadowRay shadows[SHADOW_RAYS];
    // The path's next ray. Its shadow rays start at this origin too.
    Vec3 origin;
    u32 alpha_seed;
    Vec3 direction;
    // Whether the path wants that ray traced, after its shadow rays.
    u32 alive;
    Vec3 radiance;
    Vec3 throughput;
    f32 alpha;
    // The density of the ray that left the last surface.
    f32 bsdf_pdf;
    f32 distance_travelled;
    // How often the light that it finds next will have been scattered.
    u32 bounce;
    // Its pixel's index in the film.
    u32 pixel;
    Sampler sampler;
    // These must fill it to its end: NVRTC 12.2 copies a base that ends in padding a byte at a time.
    ShadowLight shadow_lights[SHADOW_RAYS];
};

// The part of a path that `RICH` shots add: its last surface, which rays may pass through, and how it left
// that.
struct alignas(16) LastBounce {
    // The bits of each channel of `packed_diffuse_share`, and the number that stands for a share of one.
    static constexpr u32 SHARE_BITS = 10;
    static constexpr u32 WHOLE_SHARE = (1u << SHARE_BITS) - 1;

    // These are as in `SurfaceInteraction` and `Hit`. In a medium, the copy is `NONE`, and the source is the
    // medium's link class.
    Vec3 geometric_normal;
    f32 seam_gap;
    Vec3 far_origin;
    // Where the ray that is traced next starts along its direction, be it a shadow ray or the path's own.
    f32 t_min;
    u32 copy;
    u32 source;
    // The materials that fill space on the surface's near side and on its far one, or `NONE`.
    u32 near_medium;
    u32 far_medium;
    // If any light has multipliers: the share of each channel of the last scattering that is diffuse.
    u32 packed_diffuse_share;
    // The `RAY_` kind of the next ray.
    u16 ray_kind;
    // The path's bounces of each kind so far, and whether any has reached its limit.
    u16 diffuse_bounces;
    u16 specular_bounces;
    u16 transmission_bounces;
    bool at_bounce_limit;
    bool front_facing;
    // Whether the surface lets any light through.
    bool transmits;
    // Whether the path came out of it from a subsurface, which counts as diffuse reflection.
    bool is_subsurface_exit;

    KERNEL_FN u32 medium(bool far_side) const {
        return far_side ? far_medium : near_medium;
    }

    KERNEL_FN void set_diffuse_share(Vec3 share) {
        const auto pack = [](f32 channel) { return u32(clamp01(channel) * f32(WHOLE_SHARE) + 0.5f); };
        packed_diffuse_share =
            pack(share.x) | pack(share.y) << SHARE_BITS | pack(share.z) << (2 * SHARE_BITS);
    }

    KERNEL_FN Vec3 diffuse_share() const {
        const auto unpack = [&](u32 channel) {
            return f32(packed_diffuse_share >> (channel * SHARE_BITS) & WHOLE_SHARE) / f32(WHOLE_SHARE);
        };
        return {unpack(0), unpack(1), unpack(2)};
    }
};

// The part of a path that `PASSES` adds: how its first vertex scatters, for the light splits.
struct alignas(16) SplitShares {
    // The share of the reflected light that is diffuse, along the path and along each shadow ray.
    Vec3 diffuse;
    Vec3 shadow_diffuse[SHADOW_RAYS];
    // The `FIRST_` kind of that vertex, along the path.
    u32 first;
    // In a deep film: the depth at which the camera sees the path's light.
    f32 depth;
};

// The part of a path that `OPEN_PBR` adds: the medium that it scatters in.
struct alignas(16) Interior {
    // What the medium takes out of a ray for each unit of length.
    Vec3 extinction;
    // How far the next ray goes before it scatters, or `FAR` outside any such medium.
    f32 distance;
    // The share of the extinction that is scattering.
    Vec3 albedo;
    // The mean cosine of that scattering.
    f32 anisotropy;
    // Where the path went under a surface, and that surface's normal towards the outside.
    Vec3 entry_point;
    // That surface's material, or `NONE` if the path is under none.
    u32 material;
    Vec3 entry_normal;
    // How often the path has scattered in this medium.
    u16 steps;
    // Whether that surface faced the path with its front.
    bool entered_front;
    // Whether dispersion has left the path only one wavelength.
    bool has_wavelength;
};

// One sample's path. src/layout/wavefront.rs has its sizes, for the host that makes room for it.
struct Path : PathCore {
    LastBounce last;
    SplitShares splits;
    Interior interior;

    KERNEL_FN FilmPixel film_pixel(const SampleJob& job) const {
        return {job, pixel};
    }

    KERNEL_FN bool is_camera_ray() const {
        return bounce == 0;
    }

    // Whether the last surface was a shadow catcher that the camera saw.
    KERNEL_FN bool is_on_catcher() const {
        return RICH && PASSES && last.ray_kind == RAY_CATCHER;
    }

    // Whether its ray may end where a medium scatters it.
    KERNEL_FN bool is_walking() const {
        return OPEN_PBR && interior.distance < FAR;
    }

    KERNEL_FN bool is_under_surface() const {
        return OPEN_PBR && interior.material != NONE;
    }

    KERNEL_FN bool has_left_subsurface() const {
        return OPEN_PBR && last.is_subsurface_exit;
    }

    // Whether a ray in this direction passes through the last surface.
    KERNEL_FN bool passes_through(Vec3 w) const {
        return RICH && dot(w, last.geometric_normal) < 0.0f;
    }

    // The material that the path's own ray travels in, or `NONE`.
    KERNEL_FN u32 medium() const {
        return last.medium(passes_through(direction));
    }

    // The last surface, as lights are sampled for it.
    KERNEL_FN Receiver receiver() const {
        return {origin, !RICH || last.transmits ? make_vec3(0.0f) : last.geometric_normal, 0.0f};
    }

    // How far a ray that has passed through the last surface could meet that surface's overlap.
    KERNEL_FN f32 overlap_distance(Vec3 w) const {
        return passes_through(w) ? distance_across_gap(last.seam_gap, dot(w, last.geometric_normal)) : 0.0f;
    }

    KERNEL_FN void clear_shadow_rays() {
        shadows[SHADOW_TO_ENVIRONMENT].distance = 0.0f;
        shadows[SHADOW_TO_LIGHT].distance = 0.0f;
    }

    // The ray that finds the path's next hit.
    KERNEL_FN RayQuery next_query() const {
        const Ray ray = {origin_towards(direction), RICH ? last.t_min : 0.0f, direction,
                         OPEN_PBR ? interior.distance : FAR};
        // Nothing is hidden from a walk under a surface, or clear to it, since it must find its way out.
        if (is_under_surface()) {
            return {ray, TRACE_SOLID, alpha_seed};
        }
        return {ray, RICH ? u32(last.ray_kind) << TRACE_KIND_SHIFT | curve_options(direction) : 0u,
                alpha_seed};
    }

    KERNEL_FN RayQuery shadow_query(u32 index) const {
        const ShadowRay& shadow = shadows[index];
        const u32 kind = !RICH ? 0u : is_on_catcher() ? RAY_CATCHER : RAY_SHADOW;
        const u32 naming = overlap_distance(shadow.direction) > 0.0f ? TRACE_NAMED : 0u;
        const Ray ray = {origin_towards(shadow.direction), RICH ? last.t_min : 0.0f, shadow.direction,
                         shadow.distance};
        // Only the nearest hit tells whether the copies that a shadow link leaves out are all that is in the
        // way.
        const u32 any = shadow_lights[index].link() == NO_LINK ? TRACE_ANY | naming : 0u;
        return {ray, any | (kind << TRACE_KIND_SHIFT) | curve_options(shadow.direction), shadow.alpha_seed};
    }

private:
    // What a ray's options say of the last surface, if that is a curve and the ray starts within its width.
    KERNEL_FN u32 curve_options(Vec3 w) const {
        return names_curve(last.source) && (passes_through(w) || is_widened(last.source))
                   ? TRACE_FROM_CURVE | last.source << TRACE_SEGMENT_SHIFT
                   : 0u;
    }

    KERNEL_FN Vec3 origin_towards(Vec3 w) const {
        return passes_through(w) ? last.far_origin : origin;
    }
};

// How the splats along a path's ray hide what lies behind them. By default there are none.
struct SplatOcclusion {
    // The share of the ray that passes them.
    f32 transmittance = 1.0f;
    // Where they stop the ray by chance, for what can only be seen wholly or not at all.
    f32 t_stopped = FAR;

    KERNEL_FN bool stops_ray() const {
        return t_stopped < FAR;
    }
};
