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
KERNEL_FN Vec3 deform_normal(const Scene& scene, const Hit& hit, const Site& site, Vec3 normal) {
    const PosedTet posed = posed_tet(scene, hit.copy, hit.tet);
    const CagedCopy& copy = posed.copy;
    Vec3 point = site.attribute(site.shape.positions);
    if (copy.first_joint != NONE) {
        Affine skin = {};
        const auto pull = [&](u32 vertex, f32 weight) { skin = add_scaled(skin, skin_map(scene, copy, posed.shape, vertex), weight); };
        // In exact mode, the triangle's corners stand in for the tet's.
        const u32* ids = site.triangle.corners;
        const Tet tet = hit.tet == NONE ? Tet{{ids[0], ids[1], ids[2], ids[2]}} : posed.tet();
        const Vec3 at = hit.tet == NONE ? Vec3{site.at.x + site.at.y, site.at.y, 0.0f} : site.local;
        pull(tet.corners[0], 1.0f - at.x), pull(tet.corners[1], at.x - at.y), pull(tet.corners[2], at.y - at.z), pull(tet.corners[3], at.z);
        normal = unit_or(map_normal(skin, normal), normal);
        point = map_point(skin, point);
    }
    if (!is_windy(copy.wind)) return map_normal(copy.linear, normal);
    const WindPhases& phases = scene.wind_phases[hit.copy];
    const Basis basis(normal);
    const f32 step = posed.shape.height / 64.0f;
    const Vec3 centre = place_and_sway(copy, posed.shape, phases, point);
    return cross(place_and_sway(copy, posed.shape, phases, point + basis.x * step) - centre,
                 place_and_sway(copy, posed.shape, phases, point + basis.y * step) - centre);
}

KERNEL_FN Surface surface_at(const Scene& scene, const Hit& hit, Vec3 direction) {
    const HitFragment found(scene, hit);
    const Site site(scene, hit, found);
    const bool caged = hit.copy < scene.caged_count;
    Surface surface;

    Vec3 face = unit_or(site.world_face_normal, -direction);
    if (dot(face, direction) > 0.0f) face = -face;
    Vec3 normal = unit_or(cross(site.corner(1) - site.corner(0), site.corner(2) - site.corner(0)), face);
    if (site.shape.normals) normal = unit_or(site.attribute(site.shape.normals), normal);
    normal = unit_or(caged ? deform_normal(scene, hit, site, normal) : map_normal(site.to_world, normal), face);
    if (dot(normal, face) < 0.0f) normal = -normal;
    // A smooth normal can face away from the viewer near an outline.
    const f32 facing = -dot(normal, direction);
    if (facing < 0.01f) normal = unit_or(normal - direction * (0.01f - facing), face);
    surface.face_normal = face;
    surface.normal = normal;

    // Backing off along the ray stays in space that it has crossed, even between a surface and a seam's
    // overlap, where the normal would lead through the surface. The lift clears the rounding of both.
    const Affine& map = site.to_world;
    const Vec3 reach = hit.tet != NONE ? splat(2.0f) : greater(absolute(found.corner(0)), greater(absolute(found.corner(1)), absolute(found.corner(2))));
    const f32 scale = largest(absolute(map.origin) + absolute(map.x) * reach.x + absolute(map.y) * reach.y + absolute(map.z) * reach.z);
    const f32 lift = 32.0f * STEP * scale;
    surface.position = map_point(map, site.local) - direction * lesser(lift / greater(-dot(face, direction), 1e-20f), hit.t);

    const Material& material = scene.materials[site.triangle.material];
    const Vec3 tint = caged ? scene.caged[hit.copy].tint : scene.rigid[hit.copy - scene.caged_count].tint;
    const Vec2 uv = site.uv();
    const Vec3 packed = read_texture(scene, material.metallic_roughness_texture, uv, false).rgb;
    surface.base_color = lesser(site.base_color(scene, material).rgb * tint, splat(1.0f));
    surface.emission = material.emission * read_texture(scene, material.emission_texture, uv, true).rgb;
    surface.metallic = material.metallic * packed.z;
    surface.roughness = material.roughness * packed.y;
    surface.specular = material.specular;
    return surface;
}
