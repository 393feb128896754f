// Writes the records of the copies that move through the world. `moved_record` and `rigid_instances` in
// src/compile are its twins on the host.
#pragma once
#include "deform/instancer.h"
#include "deform/rig.h"
#include "deform/stage_samples.h"
#include "deform/walker.h"
#include "geom/copy.h"

// A gust is at least this many of a plant's heights long.
constexpr f64 SHORTEST_GUST = 4.0;
// The least thickness of a rigid instance, as a share of its width.
constexpr f64 THINNEST_INSTANCE = 1e-5;

// Gives a factor's transform, unless it returns that the factor is hidden.
KERNEL_FN bool evaluate_factor(const KernelScene& scene, const Travel& travel, Factor factor,
                               PreciseAffine& transform) {
    switch (factor.kind) {
        case FACTOR_FIXED:
            transform = travel.matrices[factor.index];
            return true;
        case FACTOR_WALKER:
            transform = walker_transform(scene, travel, travel.walkers[factor.index]);
            return true;
        case FACTOR_INSTANCE:
            return place_instance(travel, travel.instances[factor.index], transform);
        case FACTOR_VISIBILITY:
            transform = identity_map();
            return is_visible(travel, travel.ops[factor.index], scene.frame_time);
        default:
            transform = op_transform(travel, travel.ops[factor.index], factor.kind, scene.time);
            return true;
    }
}

// A traveller's transform in this pose. While it is hidden, that shrinks it to a point.
KERNEL_FN PreciseAffine traveller_transform(const KernelScene& scene, const Travel& travel,
                                            const Traveller& traveller) {
    PreciseAffine product = identity_map();
    for (u64 index = 0; index < traveller.factors.count; ++index) {
        const Factor factor = travel.factors[traveller.factors.first + index];
        PreciseAffine transform;
        if (!evaluate_factor(scene, travel, factor, transform)) {
            return from_columns({}, {}, {}, vector_at(traveller.hidden_at));
        }
        product = product * (factor.is_inverted ? inverse(transform) : transform);
    }
    return product;
}

// Gives a copy's record the origin of a transform.
template <class Record>
KERNEL_FN void set_position(Record& record, const PreciseAffine& transform) {
    for (int axis = 0; axis < 3; ++axis) {
        record.position[axis] = transform.values[9 + axis];
    }
}

// The same flags, but for `COPY_MIRRORED`, which is now that of this transform.
KERNEL_FN u32 flags_under(u32 flags, const PreciseAffine& transform) {
    return (flags & ~COPY_MIRRORED) | (determinant(transform) < 0.0 ? COPY_MIRRORED : 0);
}

// The rotation that has a transform's Z, and a Y as near to its own as can be.
KERNEL_FN Affine rotation_of(const PreciseAffine& transform) {
    const PreciseVec3 z = column(transform, 2).normalized_or({0.0, 0.0, 1.0});
    const PreciseVec3 x_without_y = PreciseVec3{0.0, 0.0, -1.0}.cross(z).normalized_or({1.0, 0.0, 0.0});
    const PreciseVec3 x = column(transform, 1).cross(z).normalized_or(x_without_y);
    return {x.rounded(), z.cross(x).rounded(), z.rounded(), {}};
}

KERNEL_FN Wind wind_under(const TravellerWind& source, const PreciseAffine& transform) {
    const f64 height = source.mesh_height * column(transform, 1).length();
    if (!(height > 0.0)) {
        return {};
    }
    const f64 shortest = SHORTEST_GUST * height;
    Wind wind = source.unit;
    wind.reach = (precise(wind.reach) * height).rounded();
    wind.gust_gradient = f32(1.0 / (source.gust_length > shortest ? source.gust_length : shortest));
    wind.height = f32(height);
    return wind;
}

// The Frobenius norm of a map's linear part.
KERNEL_FN f64 linear_norm(const PreciseAffine& map) {
    f64 sum = 0.0;
    for (int axis = 0; axis < 3; ++axis) {
        sum += column(map, axis).dot(column(map, axis));
    }
    return sqrt(sum);
}

KERNEL_FN void place_deforming(DeformingCopy& copy, const PreciseAffine& transform) {
    set_position(copy, transform);
    copy.linear = {
        column(transform, 0).rounded(), column(transform, 1).rounded(), column(transform, 2).rounded(), {}};
    copy.rotation = rotation_of(transform);
    copy.flags = flags_under(copy.flags, transform);
}

// Instances are traced through their inverse. So a flat transform is given a trace of thickness, and one that
// has collapsed further has nothing to show. That one is left at the origin of its copy's `placement`.
KERNEL_FN void place_rigid(RigidCopy& copy, const PreciseAffine& placement, const PreciseAffine& transform) {
    const PreciseAffine normals = cofactors(transform);
    const f64 size = linear_norm(transform);
    const f64 area = linear_norm(normals);
    const bool fits_f32 = size >= 1e-10 && size < 1e10 && column(transform, 3).length() < 1e20;
    const bool is_shown = fits_f32 && area > 1e-9 * size * size;
    copy.flags = flags_under(copy.flags & ~COPY_COLLAPSED, transform) | (is_shown ? 0 : COPY_COLLAPSED);
    set_position(copy, is_shown ? transform : placement);

    // Near flat, the cofactors are the map from the lost direction to the plane's normal.
    const f64 thickness = determinant(transform) / area;
    const f64 least = THINNEST_INSTANCE * area / size;
    const f64 thickening = thickness > -least && thickness < least ? (least - thickness) / area : 0.0;
    for (int axis = 0; axis < 3; ++axis) {
        const PreciseVec3 thickened = column(transform, axis) + column(normals, axis) * thickening;
        copy.linear[axis] = is_shown ? thickened.rounded() : Vec3{};
    }
}

// Places the one rigid instance of the copy with this number.
KERNEL_FN void place_whole(const KernelScene& scene, u32 copy, const PreciseAffine& placement) {
    place_rigid(scene.rigid[copy - scene.deforming_count], placement, placement);
}

// Places the rigid instances from this number on, which are the joints of the reader's rig.
template <class Reader>
KERNEL_FN void place_parts(const KernelScene& scene, u32 first, const PreciseAffine& placement,
                           Reader& reader) {
    RigidCopy* parts = scene.rigid + (first - scene.deforming_count);
    walk_rig<USUAL_RIG_SLOTS>(reader, [&](const RigJoint& part, const PreciseAffine& node) {
        place_rigid(parts[part.index], placement, placement * node);
    });
}

// Writes one traveller's records, none of which any other has.
KERNEL_FN void place_traveller(const KernelScene& scene, const Travel& travel, u32 index) {
    Traveller traveller = travel.travellers[index];
    const PreciseAffine placement = traveller_transform(scene, travel, traveller);
    if (traveller.playback != NONE) {
        traveller.speed = 0.0;
        traveller.time_offset = playback_time(scene, travel, travel.playbacks[traveller.playback]);
    }

    if (is_deforming(scene, traveller.copy)) {
        DeformingCopy& copy = scene.deforming[traveller.copy];
        place_deforming(copy, placement);
        copy.speed = traveller.speed;
        copy.time_offset = traveller.time_offset;
        if (traveller.wind != NONE) {
            copy.wind = wind_under(travel.winds[traveller.wind], placement);
        }
        return;
    }

    if (traveller.rig == NONE) {
        place_whole(scene, traveller.copy, placement);
        return;
    }
    ClipReader reader(scene, traveller, travel.rigs[traveller.rig]);
    place_parts(scene, traveller.copy, placement, reader);
}
