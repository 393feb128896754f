// Emissive meshes as lights. A triangle is chosen at rest, and the point on it goes wherever its tet does.
#pragma once
#include "geom/interaction.h"
#include "light/tree.h"

// Takes a receiver to the space of a copy's asset, which is that of the mesh's light tree.
KERNEL_FN Receiver receiver_in_asset_space(const KernelScene& scene, u32 copy, const Receiver& receiver) {
    Affine to_world;
    f32 slack = copy_shape(scene, copy).mesh_light.slack;
    if (is_deforming(scene, copy)) {
        const DeformingCopy& record = scene.deforming[copy];
        to_world = record.linear;
        to_world.origin = copy_origin(scene, record);
        slack += length(inverse_transform_vector(to_world, record.wind.reach));
    } else {
        to_world = rigid_to_world(scene, rigid_copy(scene, copy));
    }
    const Vec3 position = inverse_transform_vector(to_world, receiver.position - to_world.origin);
    const Vec3 normal = normalize_or(transpose_transform_vector(to_world, receiver.normal), make_vec3(0.0f));
    return {position, normal, slack};
}

// Chooses one of a source triangle's fragments in proportion to its area.
KERNEL_FN const EmissiveFragment& choose_fragment(const MeshLight& light, u32 source, f32 u) {
    u32 low = light.starts[source];
    u32 high = light.starts[source + 1] - 1;
    while (low < high) {
        const u32 middle = (low + high) / 2;
        if (u < light.fragments[middle].covered) {
            high = middle;
        } else {
            low = middle + 1;
        }
    }
    return light.fragments[low];
}

// Draws a point on a copy that was chosen with this `probability`.
KERNEL_FN LightSample sample_mesh_light(const KernelScene& scene, u32 copy, const Receiver& receiver,
                                        f32 probability, ChoiceSampler& choices, Vec2 u) {
    const Shape& shape = copy_shape(scene, copy);
    const u32 source = sample_light_tree(
        shape.mesh_light.nodes, receiver_in_asset_space(scene, copy, receiver), choices, probability);
    if (!(probability > 0.0f)) {
        return {};
    }

    // Make up a hit at a uniform point of the triangle or, in a cage, of one of its fragments.
    Hit hit = {0.0f, safe_sqrt(u.x) * (1.0f - u.y), safe_sqrt(u.x) * u.y, copy, NONE, 0};
    const u32* ids = shape.triangles[source].corners;
    const Vec3* vertices = is_deforming(scene, copy)
                               ? scene.posed_vertices + scene.deforming[copy].first_vertex
                               : shape.positions;
    HitFragment fragment(shape, vertices, {{ids[0], ids[1], ids[2]}, source});
    if (shape.tets) {
        const EmissiveFragment& chosen = choose_fragment(shape.mesh_light, source, choices.u);
        hit.tet = chosen.tet;
        fragment = {shape, chosen.corners, {{0, 1, 2}, source}};
    }
    const SurfacePoint point(scene, hit, fragment);

    // Convert the density from area to solid angle.
    const Vec3 to_point = point.position() - receiver.position;
    const Vec3 direction = normalize(to_point);
    const f32 distance = length(to_point);
    const f32 projected_area = 0.5f * abs(dot(point.area_normal, direction));
    if (!(projected_area > 0.0f)) {
        return {};
    }
    const f32 pdf = probability * square(distance) / projected_area;

    // The shadow ray stops short of the emitter, and of its overlap.
    const f32 cosine = 2.0f * projected_area / length(point.area_normal);
    const f32 rounding = point.ray_offset(hit, fragment) + RAY_OFFSET_STEPS * F32_STEP * distance;
    const f32 clearance = rounding / cosine + distance_across_gap(point.seam_gap(hit), cosine);
    const Material& material = scene.materials[point.triangle.material];
    const f32 shadow_distance = max(distance - clearance, 0.5f * distance);

    const Vec3 emission = light_radiance_at(scene, point, material);
    return {direction, shadow_distance, emission * (1.0f / pdf), pdf, nullptr, GROUP_EMISSION};
}

// The density with which `sample_mesh_light` draws the point that a ray has hit, on a copy that is chosen
// with this `probability`.
KERNEL_FN f32 mesh_light_pdf(const KernelScene& scene, const Hit& hit, const SurfaceInteraction& surface,
                             const Receiver& receiver, f32 probability, Vec3 direction) {
    // Only scattered rays find the light of curves.
    if (names_curve(hit.fragment)) {
        return 0.0f;
    }
    const MeshLight& light = copy_shape(scene, hit.copy).mesh_light;
    probability *= probability_of_leaf(light.nodes, receiver_in_asset_space(scene, hit.copy, receiver),
                                       light.leaves[surface.source]);
    if (!(probability > 0.0f)) {
        return 0.0f;
    }
    const f32 projected_area = surface.area * abs(dot(surface.geometric_normal, direction));
    return probability * square(hit.t) / max(projected_area, 1e-30f);
}
