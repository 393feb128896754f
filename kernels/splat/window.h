// A splat's opacity across its triangle, as Triangle Splatting (Held et al., 2025) and UTrice (2026) define
// it.
#pragma once
#include "util/vector.h"

// A fainter hit is skipped.
constexpr f32 LEAST_SPLAT_ALPHA = 1.0f / 255.0f;
// No hit is more opaque than this.
constexpr f32 MOST_SPLAT_ALPHA = 0.99f;
// A ray stops once less than this share of it is left.
constexpr f32 LEAST_TRANSMITTANCE = 1e-4f;

// The window function at one point of a splat.
struct SplatWindow {
    // The point's distance to the nearest edge, over the inradius. That is the least of its weights, each
    // times the perimeter over the opposite edge.
    f32 value;
    f32 perimeter;
    // The nearest edge's length, and the corner that is opposite it.
    f32 edge_length;
    int opposite_corner;

    KERNEL_FN SplatWindow(Vec3 a, Vec3 b, Vec3 c, Vec2 barycentrics) {
        const Vec3 lengths = {length(c - b), length(a - c), length(b - a)};
        // These are in proportion to the distances to the edges.
        const Vec3 distances = corner_weights(barycentrics) / lengths;
        opposite_corner = distances.x <= distances.y && distances.x <= distances.z ? 0
                          : distances.y <= distances.z                             ? 1
                                                                                   : 2;
        perimeter = lengths.x + lengths.y + lengths.z;
        edge_length = component(lengths, opposite_corner);
        value = component(distances, opposite_corner) * perimeter;
    }

    KERNEL_FN f32 alpha(f32 opacity, f32 sigma) const {
        if (!(value >= 0.0f)) {
            return 0.0f;
        }
        const f32 unclamped = opacity * pow(clamp(value, 1e-20f, 1.0f), sigma);
        return unclamped < LEAST_SPLAT_ALPHA ? 0.0f : min(unclamped, MOST_SPLAT_ALPHA);
    }
};
