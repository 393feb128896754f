// Turns a hit into what shading needs: a position, normals and material values.
#pragma once
#include "normal.h"

struct Surface {
    // Just off the surface, on the side that the ray came from: where new rays start.
    Vec3 position;
    // Both face the ray. Every surface has two sides, so inverted tets and mirrors need no care.
    Vec3 face_normal, normal;
    Vec3 base_color, emission;
    f32 metallic, roughness, specular;
};

KERNEL_FN Surface surface_at(const Scene& scene, const Hit& hit, Vec3 direction) {
    const HitFragment found(scene, hit);
    const Site site(scene, hit, found);
    const bool caged = hit.copy < scene.caged_count;
    Surface surface;

    Vec3 face = unit_or(site.world_face_normal, -direction);
    if (dot(face, direction) > 0.0f) face = -face;
    Vec3 normal = unit_or(cross(site.corner(1) - site.corner(0), site.corner(2) - site.corner(0)), face);
    if (site.shape.normals) normal = unit_or(site.attribute(site.shape.normals), normal);
    normal = unit_or(caged ? deformed_normal(scene, hit, site, normal) : map_normal(site.to_world, normal), face);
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
