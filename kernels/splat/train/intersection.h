// Intersects a training ray with one splat.
#pragma once
#include "geom/triangle.h"
#include "splat/train/parameters.h"
#include "splat/window.h"

// The positions of a splat's corners.
struct SplatCorners {
    Vec3 at[3];
};

KERNEL_FN SplatCorners fetch_corners(const SplatParameters& splat) {
    return {{fetch(splat.corners), fetch(splat.corners + 1), fetch(splat.corners + 2)}};
}

KERNEL_FN bool intersect_splat(const RaySpace& space, const SplatCorners& corners, TriangleHit& hit) {
    return intersect_triangle(space.transform(corners.at[0]), space.transform(corners.at[1]),
                              space.transform(corners.at[2]), 0.0f, FAR, hit);
}

// What the forward and the backward pass both know of a hit. A miss has an alpha of zero.
struct SplatIntersection {
    SplatCorners corners;
    TriangleHit hit = {};
    SplatWindow window;
    f32 alpha;
    // The cross product of the splat's edges, and its unit normal on the ray's side.
    Vec3 area_normal;
    Vec3 normal;

    KERNEL_FN SplatIntersection(const SplatParameters& splat, const RaySpace& space, Vec3 direction)
        : corners(fetch_corners(splat)), window(intersect(space)) {
        alpha = window.alpha(splat_opacity(splat), splat_sigma(splat));
        area_normal = cross(corners.at[1] - corners.at[0], corners.at[2] - corners.at[0]);
        normal =
            normalize_or(dot(area_normal, direction) > 0.0f ? -area_normal : area_normal, make_vec3(0.0f));
    }

private:
    // Fills in `hit`, and returns the window there. A miss is given a point outside the triangle.
    KERNEL_FN SplatWindow intersect(const RaySpace& space) {
        const Vec2 barycentrics =
            intersect_splat(space, corners, hit) ? hit.barycentrics : Vec2{-1.0f, -1.0f};
        return {corners.at[0], corners.at[1], corners.at[2], barycentrics};
    }
};
