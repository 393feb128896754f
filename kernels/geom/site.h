// Follows a hit back to its place on the source mesh, where all attributes are stored.
#pragma once
#include "geom/cage.h"
#include "splat/window.h"
#include "util/texture.h"

// The weights of b and c for the point of the triangle's plane nearest to p, kept in the triangle.
KERNEL_FN Vec2 weights_in_triangle(Vec3 a, Vec3 b, Vec3 c, Vec3 p) {
    const Vec3 n = cross(b - a, c - a);
    const Vec3 up = unit_or(n, splat(0.0f));
    const f32 area = dot(n, up);
    if (!(area > 0.0f)) return {0.0f, 0.0f};
    const f32 u = saturate01(dot(cross(p - a, c - a), up) / area);
    return {u, clamp(dot(cross(b - a, p - a), up) / area, 0.0f, 1.0f - u)};
}

KERNEL_FN const Shape& shape_of(const KernelScene& scene, u32 copy) {
    return scene.shapes[copy < scene.deforming_count ? scene.deforming[copy].shape : scene.rigid[copy - scene.deforming_count].shape];
}

KERNEL_FN u32 flags_of(const KernelScene& scene, u32 copy) {
    return copy < scene.deforming_count ? scene.deforming[copy].flags : scene.rigid[copy - scene.deforming_count].flags;
}

// The fragment that a hit names.
struct HitFragment {
    const Shape* shape;
    const Vec3* vertices;
    Fragment fragment;

    KERNEL_FN HitFragment(const Shape& of, const Vec3* points, Fragment ids) : shape(&of), vertices(points), fragment(ids) {}

    KERNEL_FN HitFragment(const KernelScene& scene, const Hit& hit) {
        const bool deforming = hit.copy < scene.deforming_count;
        shape = &shape_of(scene, hit.copy);
        const MicroMeshSet& set = hit.fragment & FRAGMENT_WORLD ? shape->world : shape->instanced;
        const MicroMesh& mesh = set.meshes[hit.tet == NONE ? 0 : hit.tet];
        vertices = deforming && hit.tet == NONE ? scene.posed_vertices + scene.deforming[hit.copy].first_vertex : set.vertices + mesh.first_vertex;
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
    // The source triangle's edges as they are mapped here, since a fragment can be too thin to have reliable ones.
    Vec3 edges[2];
    // Their cross product.
    Vec3 world_face_normal;

    KERNEL_FN Site(const KernelScene& scene, const Hit& hit, const HitFragment& found)
        : shape(*found.shape), triangle(found.source()), at{hit.u, hit.v} {
        local = blend(found.corner(0), found.corner(1), found.corner(2), at);
        Vec3 first = found.corner(1) - found.corner(0), second = found.corner(2) - found.corner(0);
        if (hit.tet != NONE) {
            const PosedTet posed = posed_tet(scene, hit.copy, hit.tet);
            const Affine to_rest = posed.rest_map();
            to_world = tet_map(posed.corners(scene));
            at = weights_in_triangle(corner(0), corner(1), corner(2), map_point(to_rest, local));
            first = unmap_vector(to_rest, corner(1) - corner(0)), second = unmap_vector(to_rest, corner(2) - corner(0));
        } else if (hit.copy < scene.deforming_count) {
            to_world = copy_frame(scene, scene.deforming[hit.copy]);
        } else {
            to_world = scene.rigid[hit.copy - scene.deforming_count].to_world;
        }
        edges[0] = map_vector(to_world, first), edges[1] = map_vector(to_world, second);
        world_face_normal = cross(edges[0], edges[1]);
    }

    KERNEL_FN Vec3 position() const { return map_point(to_world, local); }

    // A height above the surface that clears its rounding, and a ray's.
    KERNEL_FN f32 lift(const Hit& hit, const HitFragment& found) const {
        const Vec3 reach = hit.tet != NONE ? splat(2.0f) : greater(absolute(found.corner(0)), greater(absolute(found.corner(1)), absolute(found.corner(2))));
        const Affine& map = to_world;
        return 32.0f * STEP * largest(absolute(map.origin) + absolute(map.x) * reach.x + absolute(map.y) * reach.y + absolute(map.z) * reach.z);
    }

    // Near a seam, a neighbouring tet's overlap repeats the surface at most this far off it. Zero elsewhere.
    KERNEL_FN f32 seam_gap(const Hit& hit) const {
        const f32 inside = lesser(lesser(1.0f - local.x, local.x - local.y), lesser(local.y - local.z, local.z));
        return hit.tet != NONE && inside < 4.0f * shape.epsilon ? shape.epsilon * tet_size(to_world) : 0.0f;
    }

    KERNEL_FN Vec3 corner(int i) const { return fetch(shape.positions + triangle.corners[i]); }

    template <class T> KERNEL_FN T attribute(const T* values) const {
        return blend(values[triangle.corners[0]], values[triangle.corners[1]], values[triangle.corners[2]], at);
    }

    KERNEL_FN Vec2 uv_edge(int to) const { return shape.uvs[triangle.corners[to]] - shape.uvs[triangle.corners[0]]; }

    // For a ray that is `width` across. Only the narrow axis of a slanting one is filtered: samples cover the other.
    KERNEL_FN Footprint footprint(f32 width = 0.0f, f32 dither = 0.0f) const {
        if (!shape.uvs) return {};
        if (!(width > 0.0f)) return {attribute(shape.uvs), 0.0f, 0.0f};
        const Vec2 a = uv_edge(1), b = uv_edge(2);
        return {attribute(shape.uvs), width * root(absolute(a.x * b.y - a.y * b.x) / greater(length(world_face_normal), 1e-30f)), dither};
    }

    // It is found in the whole triangle at rest, so neither clipping nor a cage's stretch can change it.
    KERNEL_FN f32 splat_alpha(u32 source) const {
        const Vec2 window = fetch(shape.splats.windows + source);
        return Window(corner(0), corner(1), corner(2), at).alpha(window.x, window.y);
    }

    // How much of a ray the surface stops.
    KERNEL_FN f32 coverage(const KernelScene& scene, const Material& material) const {
        if (material.alpha_mode == ALPHA_OPAQUE) return 1.0f;
        const f32 alpha = base_color(scene, material, footprint()).alpha;
        return material.alpha_mode == ALPHA_MASK ? f32(alpha >= material.alpha_cutoff) : saturate01(alpha);
    }

    KERNEL_FN Rgba base_color(const KernelScene& scene, const Material& material, const Footprint& where) const {
        const Rgba color = Rgba{material.parameters.base_color, material.alpha} * read_map(scene, material, MAP_BASE_COLOR, where);
        if (!shape.colors) return color;
        const auto painted = [&](int i) {
            const u16* c = shape.colors[triangle.corners[i]].channels;
            return Rgba{{f32(c[0]), f32(c[1]), f32(c[2])}, f32(c[3])} * (1.0f / 65535.0f);
        };
        return color * blend(painted(0), painted(1), painted(2), at);
    }
};

// The hit as a list of rays is to report it.
KERNEL_FN Hit reported(const KernelScene& scene, const RayQuery& probe, Hit hit) {
    if (!(probe.options & TRACE_SOURCE) || hit.copy == NONE) return hit;
    const HitFragment found(scene, hit);
    const Vec2 at = Site(scene, hit, found).at;
    return {hit.t, at.x, at.y, hit.copy, hit.tet, found.fragment.source};
}

// How far a ray at this cosine to the surface must go to leave a seam's gap. A slanting one leaves by its side.
KERNEL_FN f32 across_gap(f32 gap, f32 cosine) { return gap / greater(absolute(cosine), 1.0f / 16.0f); }

// Where a point that was hit in any pose is in this one.
KERNEL_FN Vec3 locate(const KernelScene& scene, const Hit& hit) {
    return hit.copy == NONE ? splat(0.0f) : Site(scene, hit, HitFragment(scene, hit)).position();
}
