// Follows a hit back to its place on the source mesh, where all attributes are stored.
#pragma once
#include "cage.h"
#include "texture.h"

// The weights of b and c for the point of the triangle's plane nearest to p, kept in the triangle.
KERNEL_FN Vec2 weights_in_triangle(Vec3 a, Vec3 b, Vec3 c, Vec3 p) {
    const Vec3 n = cross(b - a, c - a);
    const Vec3 up = unit_or(n, splat(0.0f));
    const f32 area = dot(n, up);
    if (!(area > 0.0f)) return {0.0f, 0.0f};
    const f32 u = saturate01(dot(cross(p - a, c - a), up) / area);
    return {u, clamp(dot(cross(b - a, p - a), up) / area, 0.0f, 1.0f - u)};
}

// The fragment that a hit names.
struct HitFragment {
    const Shape* shape;
    const Vec3* vertices;
    Fragment fragment;

    KERNEL_FN HitFragment(const Scene& scene, const Hit& hit) {
        const bool caged = hit.copy < scene.caged_count;
        shape = &scene.shapes[caged ? scene.caged[hit.copy].shape : scene.rigid[hit.copy - scene.caged_count].shape];
        const MicroSet& set = hit.fragment & FRAGMENT_WORLD ? shape->world : shape->instanced;
        const MicroMesh& mesh = set.meshes[hit.tet == NONE ? 0 : hit.tet];
        vertices = caged && hit.tet == NONE ? scene.posed_vertices + scene.caged[hit.copy].first_vertex : set.vertices + mesh.first_vertex;
        fragment = fetch(set.fragments + mesh.first_fragment + (hit.fragment & ~FRAGMENT_WORLD));
    }

    KERNEL_FN Vec3 corner(int i) const { return fetch(vertices + fragment.corners[i]); }
    KERNEL_FN Triangle source() const { return fetch(shape->triangles + fragment.source); }
};

struct Site {
    const Shape& shape;
    Triangle triangle;
    // From the μMesh's space, where the hit is at `local`.
    Affine to_world;
    Vec3 local;
    // Within the source triangle.
    Vec2 at;
    // From the source triangle, since a fragment can be too thin to have a reliable one. Of any length.
    Vec3 world_face_normal;

    KERNEL_FN Site(const Scene& scene, const Hit& hit, const HitFragment& found)
        : shape(*found.shape), triangle(found.source()), at{hit.u, hit.v} {
        local = blend(found.corner(0), found.corner(1), found.corner(2), at);
        Vec3 first = found.corner(1) - found.corner(0), second = found.corner(2) - found.corner(0);
        if (hit.tet != NONE) {
            const PosedTet posed = posed_tet(scene, hit.copy, hit.tet);
            const Affine to_rest = posed.rest_map();
            to_world = tet_map(posed.corners(scene));
            at = weights_in_triangle(corner(0), corner(1), corner(2), map_point(to_rest, local));
            first = unmap_vector(to_rest, corner(1) - corner(0)), second = unmap_vector(to_rest, corner(2) - corner(0));
        } else if (hit.copy < scene.caged_count) {
            to_world = copy_frame(scene, scene.caged[hit.copy]);
        } else {
            to_world = scene.rigid[hit.copy - scene.caged_count].to_world;
        }
        world_face_normal = cross(map_vector(to_world, first), map_vector(to_world, second));
    }

    KERNEL_FN Vec3 corner(int i) const { return fetch(shape.positions + triangle.corners[i]); }

    template <class T> KERNEL_FN T attribute(const T* values) const {
        return blend(values[triangle.corners[0]], values[triangle.corners[1]], values[triangle.corners[2]], at);
    }

    KERNEL_FN Vec2 uv() const { return shape.uvs ? attribute(shape.uvs) : Vec2{0.0f, 0.0f}; }

    KERNEL_FN Rgba base_color(const Scene& scene, const Material& material) const {
        const Rgba color = Rgba{material.base_color, material.alpha} * read_texture(scene, material.base_color_texture, uv(), true);
        if (!shape.colors) return color;
        const auto painted = [&](int i) {
            const u16* c = shape.colors[triangle.corners[i]].channels;
            return Rgba{{f32(c[0]), f32(c[1]), f32(c[2])}, f32(c[3])} * (1.0f / 65535.0f);
        };
        return color * blend(painted(0), painted(1), painted(2), at);
    }
};

// The hit as a list of rays is to report it.
KERNEL_FN Hit reported(const Scene& scene, const Probe& probe, Hit hit) {
    if (!(probe.options & TRACE_SOURCE) || hit.copy == NONE) return hit;
    const HitFragment found(scene, hit);
    const Vec2 at = Site(scene, hit, found).at;
    return {hit.t, at.x, at.y, hit.copy, hit.tet, found.fragment.source};
}
