// Emissive meshes as lights. A triangle is picked at rest, and the point on it goes wherever its tet does.
#pragma once
#include "light/sample.h"
#include "light/tree.h"
#include "geom/surface.h"

KERNEL_FN Receiver in_asset_space(const KernelScene& scene, u32 copy, const Receiver& at) {
    Affine map;
    f32 slack = shape_of(scene, copy).mesh_light.slack;
    if (copy < scene.deforming_count) {
        const DeformingCopy& deforming = scene.deforming[copy];
        map = deforming.linear, map.origin = copy_origin(scene, deforming);
        slack += length(unmap_vector(map, deforming.wind.reach));
    } else {
        map = scene.rigid[copy - scene.deforming_count].to_world;
    }
    return {unmap_vector(map, at.position - map.origin), unit_or(turn_back(map, at.normal), splat(0.0f)), slack};
}

// The piece in which `share` of the triangle's area falls.
KERNEL_FN const EmissiveFragment& piece_at(const MeshLight& mesh_light, u32 source, f32 share) {
    u32 low = mesh_light.starts[source], high = mesh_light.starts[source + 1] - 1;
    while (low < high) {
        const u32 middle = (low + high) / 2;
        if (share < mesh_light.fragments[middle].covered) high = middle;
        else low = middle + 1;
    }
    return mesh_light.fragments[low];
}

// `chance` is that of the copy.
KERNEL_FN LightSample sample_glow(const KernelScene& scene, u32 copy, const Receiver& at, f32 chance, Pick& pick, Vec2 u) {
    const Shape& shape = shape_of(scene, copy);
    const u32 source = pick_light(shape.mesh_light.nodes, in_asset_space(scene, copy, at), pick, chance);
    if (!(chance > 0.0f)) return {};
    Hit hit = {0.0f, root(u.x) * (1.0f - u.y), root(u.x) * u.y, copy, NONE, 0};
    const u32* ids = shape.triangles[source].corners;
    HitFragment found(shape, copy < scene.deforming_count ? scene.posed_vertices + scene.deforming[copy].first_vertex : shape.positions, {{ids[0], ids[1], ids[2]}, source});
    if (shape.tets) {
        const EmissiveFragment& piece = piece_at(shape.mesh_light, source, pick.u);
        hit.tet = piece.tet, found = {shape, piece.corners, {{0, 1, 2}, source}};
    }
    const Site site(scene, hit, found);
    const Vec3 towards = site.position() - at.position, direction = unit(towards);
    const f32 distance = length(towards), seen = 0.5f * absolute(dot(site.world_face_normal, direction));
    if (!(seen > 0.0f)) return {};
    const f32 pdf = chance * square(distance) / seen, cosine = 2.0f * seen / length(site.world_face_normal);
    // The shadow ray stops short of the emitter, and of its overlap.
    const f32 short_by = (site.lift(hit, found) + 32.0f * STEP * distance) / cosine + across_gap(site.seam_gap(hit), cosine);
    const Material& material = scene.materials[site.triangle.material];
    return {direction, greater(distance - short_by, 0.5f * distance), emission_at(scene, material, site.footprint()) * (site.coverage(scene, material) / pdf), pdf};
}

// The density of a point on a copy that is picked with `chance`.
KERNEL_FN f32 glow_pdf(const KernelScene& scene, const Hit& hit, const Surface& surface, const Receiver& at, f32 chance, Vec3 direction) {
    const MeshLight& mesh_light = shape_of(scene, hit.copy).mesh_light;
    chance *= chance_of_leaf(mesh_light.nodes, in_asset_space(scene, hit.copy, at), mesh_light.leaves[surface.source]);
    return chance > 0.0f ? chance * square(hit.t) / greater(surface.area * absolute(dot(surface.face_normal, direction)), 1e-30f) : 0.0f;
}
