// The calls that OptiX resolves when it compiles a module's PTX (ABI 87).
#pragma once
#include "util/features.h"

// Each of these macros defines a function that reads one value.
#define OPTIX_READ(type, constraint, name, symbol)                      \
    KERNEL_FN type name() {                                             \
        type value;                                                     \
        asm volatile("call (%0), " symbol ", ();" : constraint(value)); \
        return value;                                                   \
    }
#define OPTIX_READ_INDEXED(name, symbol)                                         \
    KERNEL_FN u32 name(u32 index) {                                              \
        u32 value;                                                               \
        asm volatile("call (%0), " symbol ", (%1);" : "=r"(value) : "r"(index)); \
        return value;                                                            \
    }

namespace optix {

OPTIX_READ(u32, "=r", launch_x, "_optix_get_launch_index_x")
OPTIX_READ(u32, "=r", launch_y, "_optix_get_launch_index_y")

// These are for any-hit and intersection programs.
OPTIX_READ(u32, "=r", instance_id, "_optix_read_instance_id")
OPTIX_READ(u32, "=r", primitive, "_optix_read_primitive_idx")
OPTIX_READ(f32, "=f", origin_x, "_optix_get_world_ray_origin_x")
OPTIX_READ(f32, "=f", origin_y, "_optix_get_world_ray_origin_y")
OPTIX_READ(f32, "=f", origin_z, "_optix_get_world_ray_origin_z")
OPTIX_READ(f32, "=f", direction_x, "_optix_get_world_ray_direction_x")
OPTIX_READ(f32, "=f", direction_y, "_optix_get_world_ray_direction_y")
OPTIX_READ(f32, "=f", direction_z, "_optix_get_world_ray_direction_z")
OPTIX_READ(f32, "=f", object_origin_x, "_optix_get_object_ray_origin_x")
OPTIX_READ(f32, "=f", object_origin_y, "_optix_get_object_ray_origin_y")
OPTIX_READ(f32, "=f", object_origin_z, "_optix_get_object_ray_origin_z")
OPTIX_READ(f32, "=f", object_direction_x, "_optix_get_object_ray_direction_x")
OPTIX_READ(f32, "=f", object_direction_y, "_optix_get_object_ray_direction_y")
OPTIX_READ(f32, "=f", object_direction_z, "_optix_get_object_ray_direction_z")
OPTIX_READ(f32, "=f", t_min, "_optix_get_ray_tmin")
OPTIX_READ(f32, "=f", t_max, "_optix_get_ray_tmax")
OPTIX_READ_INDEXED(payload, "_optix_get_payload")

// These read the hit object that `traverse` leaves.
OPTIX_READ(u32, "=r", is_hit, "_optix_hitobject_is_hit")
OPTIX_READ(u32, "=r", hit_kind, "_optix_hitobject_get_hitkind")
OPTIX_READ(u32, "=r", hit_instance_id, "_optix_hitobject_get_instance_id")
OPTIX_READ(u32, "=r", hit_primitive, "_optix_hitobject_get_primitive_idx")
OPTIX_READ(f32, "=f", hit_t, "_optix_hitobject_get_ray_tmax")
OPTIX_READ_INDEXED(hit_attribute, "_optix_hitobject_get_attribute")

KERNEL_FN Ray world_ray() {
    return {{origin_x(), origin_y(), origin_z()},
            t_min(),
            {direction_x(), direction_y(), direction_z()},
            t_max()};
}

KERNEL_FN Vec2 triangle_barycentrics() {
    Vec2 weights;
    asm volatile("call (%0, %1), _optix_get_triangle_barycentrics, ();" : "=f"(weights.x), "=f"(weights.y));
    return weights;
}

KERNEL_FN void set_payload(u32 index, u32 value) {
    asm volatile("call _optix_set_payload, (%0, %1);" ::"r"(index), "r"(value));
}

KERNEL_FN void ignore_intersection() {
    asm volatile("call _optix_ignore_intersection, ();");
}

// The kind that `report_intersection` gives its hits. Built-in triangles have others.
constexpr u32 CUSTOM_HIT_KIND = 0;

// Reports a hit with three attributes. Returns whether it was accepted.
KERNEL_FN bool report_intersection(f32 t, u32 attribute0, u32 attribute1, u32 attribute2) {
    u32 accepted;
    asm volatile("call (%0), _optix_report_intersection_3, (%1, %2, %3, %4, %5);"
                 : "=r"(accepted)
                 : "f"(t), "r"(CUSTOM_HIT_KIND), "r"(attribute0), "r"(attribute1), "r"(attribute2));
    return accepted;
}

// OptiX's ray flags.
constexpr u32 RAY_FLAG_NO_ANY_HIT = 1;
constexpr u32 RAY_FLAG_END_ON_FIRST_HIT = 4;

// Traces a ray with two words of payload or, with splats, two more that hold an address. Returns the second
// word as the programs have left it.
KERNEL_FN u32 traverse(u64 top, const Ray& ray, u32 mask, u32 flags, u32 word0, u32 word1, u64 address = 0) {
    // The call always takes and returns 32 words of payload, however many are used.
    u32 words[32];
#define FOUR_WORDS(i) "=r"(words[i]), "=r"(words[i + 1]), "=r"(words[i + 2]), "=r"(words[i + 3])
#define TEN_ZEROS ",%32,%32,%32,%32,%32,%32,%32,%32,%32,%32"
    asm volatile(
        "call (%0,%1,%2,%3,%4,%5,%6,%7,%8,%9,%10,%11,%12,%13,%14,%15,"
        "%16,%17,%18,%19,%20,%21,%22,%23,%24,%25,%26,%27,%28,%29,%30,%31), _optix_hitobject_traverse, ("
        "%32,%33,"                         // payload type, handle
        "%34,%35,%36,%37,%38,%39,%40,%41," // the ray
        "%42,%43,%44,"                     // time, mask, flags
        "%32,%32,%32,"                     // hit group offset and stride, miss program
        "%45,%46,%47,%48,%49" TEN_ZEROS TEN_ZEROS ",%32,%32,%32,%32,%32,%32,%32,%32);"
        : FOUR_WORDS(0), FOUR_WORDS(4), FOUR_WORDS(8), FOUR_WORDS(12), FOUR_WORDS(16), FOUR_WORDS(20),
          FOUR_WORDS(24), FOUR_WORDS(28)
        : "r"(0), "l"(top), "f"(ray.origin.x), "f"(ray.origin.y), "f"(ray.origin.z), "f"(ray.direction.x),
          "f"(ray.direction.y), "f"(ray.direction.z), "f"(ray.t_min), "f"(ray.t_max), "f"(0.0f), "r"(mask),
          "r"(flags), "r"(SPLATS ? SPLAT_PAYLOAD_WORDS : PAYLOAD_WORDS), "r"(word0), "r"(word1),
          "r"(u32(address)), "r"(u32(address >> 32)));
#undef FOUR_WORDS
#undef TEN_ZEROS
    return words[1];
}

} // namespace optix
