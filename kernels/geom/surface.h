// Turns a hit into what shading needs: a position, normals and material values.
#pragma once
#include "geom/bump.h"
#include "util/color.h"
#include "geom/normal.h"

struct Surface {
    // Just off the surface, on the side that the ray came from and on the other: where new rays start.
    Vec3 position, beyond;
    // All face the ray. Every surface has two sides, so inverted tets and mirrors need no care.
    Vec3 face_normal, normal, coat_normal;
    Vec3 emission;
    BsdfParameters parameters;
    // The ray came from outside.
    bool front;
    f32 lift, seam_gap;
    // The source triangle, and its area as it is stretched here.
    u32 source;
    f32 area;
    u32 material;
};

KERNEL_FN Vec3 emission_at(const KernelScene& scene, const Material& material, const Footprint& where) {
    return to_film(scene, material.emission * read_map(scene, material, MAP_EMISSION, where).rgb);
}

KERNEL_FN BsdfParameters finish_at(const KernelScene& scene, const Site& site, const Material& material, const Footprint& where, Vec3 tint, bool front) {
    const auto read = [&](u32 map) { return read_map(scene, material, map, where); };
    BsdfParameters parameters = material.parameters;
    const Vec3 base = site.base_color(scene, material, where).rgb * tint, packed = read(MAP_METALLIC_ROUGHNESS).rgb;
    parameters.base_color = to_albedo(scene, base), parameters.metallic *= packed.z, parameters.roughness *= packed.y;
    if (!RICH) return parameters;
    parameters.specular *= read(MAP_SPECULAR).alpha;
    parameters.reflectance = to_albedo(scene, parameters.reflectance * read(MAP_SPECULAR_COLOR).rgb);
    if (parameters.transmission > 0.0f) parameters.transmission *= read(MAP_TRANSMISSION).rgb.x;
    if (!front) parameters.eta = 1.0f / parameters.eta;
    if (parameters.translucency > 0.0f) {
        parameters.translucency *= read(MAP_TRANSLUCENCY).alpha;
        parameters.translucency_color = to_albedo(scene, parameters.translucency_color * read(MAP_TRANSLUCENCY_COLOR).rgb * (material.tints_translucency ? base : splat(1.0f)));
    }
    if (largest(parameters.sheen_color) > 0.0f) {
        parameters.sheen_color = to_albedo(scene, parameters.sheen_color * read(MAP_SHEEN_COLOR).rgb);
        parameters.sheen_roughness *= read(MAP_SHEEN_ROUGHNESS).alpha;
    }
    if (parameters.coat > 0.0f) parameters.coat *= read(MAP_COAT).rgb.x, parameters.coat_roughness *= read(MAP_COAT_ROUGHNESS).rgb.y;
    return parameters;
}

// A smooth or bumped normal can face away from the viewer near an outline.
KERNEL_FN Vec3 facing_viewer(Vec3 normal, Vec3 direction) {
    const f32 facing = -dot(normal, direction);
    return facing < 0.01f ? unit_or(normal - direction * (0.01f - facing), -direction) : normal;
}

// A steep bump would mirror the view into the true surface, and be black.
KERNEL_FN Vec3 mirroring_outwards(Vec3 normal, Vec3 face, Vec3 direction) {
    const Vec3 mirrored = direction - normal * (2.0f * dot(direction, normal));
    const f32 short_by = lesser(-0.9f * dot(direction, face), 0.1f) - dot(mirrored, face);
    return short_by > 0.0f ? unit_or(unit_or(mirrored + face * short_by, face) - direction, normal) : normal;
}

// The ray is `width` across. Only the camera's rays filter emission: others must see what sampling it as a light does.
KERNEL_FN Surface surface_at(const KernelScene& scene, const Hit& hit, Vec3 direction, f32 width, f32 dither, bool from_camera) {
    const HitFragment found(scene, hit);
    const Site site(scene, hit, found);
    const Material& material = scene.materials[site.triangle.material];
    const Footprint where = site.footprint(width, dither);
    const bool deforming = hit.copy < scene.deforming_count;
    Surface surface;

    Vec3 face = unit_or(site.world_face_normal, -direction);
    const bool behind = dot(face, direction) > 0.0f;
    if (behind) face = -face;
    surface.front = !RICH || behind == bool(flags_of(scene, hit.copy) & COPY_MIRRORED);
    Vec3 at_rest = unit_or(cross(site.corner(1) - site.corner(0), site.corner(2) - site.corner(0)), face);
    if (site.shape.normals) at_rest = unit_or(site.attribute(site.shape.normals), at_rest);
    Vec3 normal = unit_or(deforming ? deformed_normal(scene, hit, site, at_rest) : map_normal(site.to_world, at_rest), face);
    if (dot(normal, face) < 0.0f) normal = -normal;
    surface.face_normal = face;
    surface.normal = surface.coat_normal = facing_viewer(normal, direction);
    const Vec3 tint = deforming ? scene.deforming[hit.copy].tint : scene.rigid[hit.copy - scene.deforming_count].tint;
    surface.parameters = finish_at(scene, site, material, where, tint, surface.front);
    if (RICH && (material.maps[MAP_NORMAL] & material.maps[MAP_COAT_NORMAL]) != NONE && site.shape.uvs) {
        const BumpFrame frame(site, at_rest, normal, surface.front);
        const auto bumped = [&](u32 map) { return facing_viewer(frame.bumped(scene, material, map, where), direction); };
        // A diffuse base loses little, and keeps its whole relief.
        const Vec3 base = bumped(MAP_NORMAL);
        surface.normal = unit(mix(base, mirroring_outwards(base, face, direction), greater(surface.parameters.metallic, surface.parameters.transmission)));
        surface.coat_normal = mirroring_outwards(bumped(MAP_COAT_NORMAL), face, direction);
    }

    // Backing off along the ray stays in space that it has crossed, even between a surface and a seam's
    // overlap, where the normal would lead through the surface.
    surface.lift = site.lift(hit, found), surface.seam_gap = site.seam_gap(hit);
    surface.position = site.position() - direction * lesser(surface.lift / greater(-dot(face, direction), 1e-20f), hit.t);
    surface.beyond = site.position() - face * surface.lift;

    surface.emission = RICH ? emission_at(scene, material, {where.uv, from_camera ? where.width : 0.0f, dither}) : splat(0.0f);
    surface.source = found.fragment.source, surface.area = 0.5f * length(site.world_face_normal), surface.material = site.triangle.material;
    return surface;
}
