// Turns a hit into what shading needs: a position, normals and material values.
#pragma once
#include "site.h"

struct Surface {
    // Just off the surface, on the side that the ray came from: where new rays start.
    Vec3 position;
    // Both face the ray. Every surface has two sides, so inverted tets and mirrors need no care.
    Vec3 face_normal, normal;
    Vec3 base_color, emission;
    f32 metallic, roughness, specular;
};

// A tet's own map jumps at its faces, and would show them. This follows the motion that the cage
// samples instead: the corners' skinning blended across the tet, and the wind's true derivative.
KERNEL_FN Vec3 deform_normal(const Scene& scene, u32 piece, const Site& site, Vec3 normal) {
    const PosedTet posed = posed_tet(scene, piece);
    const CagedCopy& copy = posed.copy;
    Vec3 point = map_point(site.to_rest, site.local);
    if (copy.first_joint != NONE) {
        const f32 weights[4] = {1.0f - site.local.x, site.local.x - site.local.y, site.local.y - site.local.z, site.local.z};
        Affine skin = {};
        for (int i = 0; i < 4; ++i) skin = add_scaled(skin, skin_map(scene, copy, posed.shape, posed.tet().corners[i]), weights[i]);
        normal = unit_or(map_normal(skin, normal), normal);
        point = map_point(skin, point);
    }
    if (!is_windy(copy.wind)) return map_normal(copy.linear, normal);
    const WindPhases& phases = scene.wind_phases[&copy - scene.caged];
    const Basis basis(normal);
    const f32 step = posed.shape.height / 64.0f;
    const Vec3 centre = place_and_sway(copy, posed.shape, phases, point);
    return cross(place_and_sway(copy, posed.shape, phases, point + basis.x * step) - centre,
                 place_and_sway(copy, posed.shape, phases, point + basis.y * step) - centre);
}

KERNEL_FN Surface surface_at(const Scene& scene, const Hit& hit, Vec3 direction) {
    const HitFragment found(scene, hit);
    const Site site(scene, hit, found);
    const bool caged = hit.piece < scene.tet_count;
    Surface surface;

    Vec3 face = unit_or(site.world_face_normal(), -direction);
    if (dot(face, direction) > 0.0f) face = -face;
    Vec3 normal = unit_or(cross(site.corner(1) - site.corner(0), site.corner(2) - site.corner(0)), face);
    if (site.shape.normals) normal = unit_or(site.attribute(site.shape.normals), normal);
    normal = unit_or(caged ? deform_normal(scene, hit.piece, site, normal) : map_normal(site.to_world, normal), face);
    if (dot(normal, face) < 0.0f) normal = -normal;
    // A smooth normal can face away from the viewer near an outline.
    const f32 facing = -dot(normal, direction);
    if (facing < 0.01f) normal = unit_or(normal - direction * (0.01f - facing), face);
    surface.face_normal = face;
    surface.normal = normal;

    // Backing off along the ray stays in space that it has crossed, even between a surface and a seam's
    // overlap, where the normal would lead through the surface. The lift clears the rounding of both.
    const Affine& map = site.to_world;
    const Vec3 reach = caged ? splat(2.0f) : greater(absolute(found.corner(0)), greater(absolute(found.corner(1)), absolute(found.corner(2))));
    const f32 scale = largest(absolute(map.origin) + absolute(map.x) * reach.x + absolute(map.y) * reach.y + absolute(map.z) * reach.z);
    const f32 lift = 32.0f * STEP * scale;
    surface.position = map_point(map, site.local) - direction * lesser(lift / greater(-dot(face, direction), 1e-20f), hit.t);

    const Material& material = scene.materials[site.triangle.material];
    const Vec3 tint = caged ? posed_tet(scene, hit.piece).copy.tint : scene.rigid[hit.piece - scene.tet_count].tint;
    const Vec2 uv = site.uv();
    const Vec3 packed = read_texture(scene, material.metallic_roughness_texture, uv, false).rgb;
    surface.base_color = lesser(site.base_color(scene, material).rgb * tint, splat(1.0f));
    surface.emission = material.emission * read_texture(scene, material.emission_texture, uv, true).rgb;
    surface.metallic = material.metallic * packed.z;
    surface.roughness = material.roughness * packed.y;
    surface.specular = material.specular;
    return surface;
}
