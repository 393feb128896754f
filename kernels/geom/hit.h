// Hits, and the fragments that they name.
#pragma once
#include "geom/copy.h"
#include "geom/curve.h"

KERNEL_FN Hit no_hit() {
    return {0.0f, 0.0f, 0.0f, NONE, NONE, 0};
}

KERNEL_FN bool is_hit(const Hit& hit) {
    return hit.copy != NONE;
}

KERNEL_FN bool is_miss(const Hit& hit) {
    return hit.copy == NONE;
}

// The fragment that a hit names, with the vertices that it indexes. For a curve, the first three of its
// `ControlVertices` stand in for the corners.
struct HitFragment {
    const Shape* shape;
    const Vec3* vertices;
    Fragment fragment;

    KERNEL_FN HitFragment(const Shape& of_shape, const Vec3* its_vertices, Fragment its_fragment)
        : shape(&of_shape), vertices(its_vertices), fragment(its_fragment) {}

    KERNEL_FN HitFragment(const KernelScene& scene, const Hit& hit) {
        // An exact copy has posed vertices of its own.
        const bool is_exact = is_deforming(scene, hit.copy) && hit.tet == NONE;
        shape = &copy_shape(scene, hit.copy);
        if (names_curve(hit.fragment)) {
            const CurveSegment segment = named_segment(*shape, hit.fragment);
            const ControlVertices control(segment.first_vertex, segment.kind);
            vertices =
                is_exact ? scene.posed_vertices + scene.deforming[hit.copy].first_vertex : shape->positions;
            fragment = {{control.ids[0], control.ids[1], control.ids[2]}, hit.fragment};
            return;
        }
        const MicroMeshSet& set = hit.fragment & FRAGMENT_WORLD ? shape->world : shape->instanced;
        const MicroMesh& mesh = set.meshes[hit.tet == NONE ? 0 : hit.tet];
        vertices = is_exact ? scene.posed_vertices + scene.deforming[hit.copy].first_vertex
                            : set.vertices + mesh.first_vertex;
        fragment = fetch(set.fragments + mesh.first_fragment + (hit.fragment & ~FRAGMENT_WORLD));
    }

    // A corner in the μMesh's space.
    KERNEL_FN Vec3 corner(int i) const {
        return fetch(vertices + fragment.corners[i]);
    }

    KERNEL_FN Triangle source_triangle() const {
        if (names_curve(fragment.source)) {
            const u32* ids = fragment.corners;
            return {{ids[0], ids[1], ids[2]}, named_segment(*shape, fragment.source).material};
        }
        return fetch(shape->triangles + fragment.source);
    }
};
