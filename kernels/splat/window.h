// One splat's opacity and colour, as Triangle Splatting (Held et al., 2025) and UTrice (2026) define them.
#pragma once
#include "util/vector.h"

// A fainter hit is skipped, and a ray that is less clear than the last of these stops.
constexpr f32 FAINTEST = 1.0f / 255.0f, MOST_OPAQUE = 0.99f, LEAST_CLEAR = 1e-4f;

// A point's distance to the nearest edge, over the inradius. That is the least of its weights, each times the
// perimeter over the opposite edge.
struct Window {
    f32 value, perimeter, edge;
    // The corner that is opposite the nearest edge.
    int corner;

    KERNEL_FN Window(Vec3 a, Vec3 b, Vec3 c, Vec2 at) {
        const Vec3 edges = {length(c - b), length(a - c), length(b - a)};
        const Vec3 shares = {(1.0f - at.x - at.y) / edges.x, at.x / edges.y, at.y / edges.z};
        corner = shares.x <= shares.y && shares.x <= shares.z ? 0 : shares.y <= shares.z ? 1 : 2;
        perimeter = edges.x + edges.y + edges.z, edge = component(edges, corner);
        value = component(shares, corner) * perimeter;
    }

    KERNEL_FN f32 alpha(f32 opacity, f32 sigma) const {
        if (!(value >= 0.0f)) return 0.0f;
        const f32 whole = opacity * MATH(powf)(clamp(value, 1e-20f, 1.0f), sigma);
        return whole < FAINTEST ? 0.0f : lesser(whole, MOST_OPAQUE);
    }
};

// The real spherical harmonics to degree 3, in the order and with the signs of 3D Gaussian Splatting.
struct Harmonics {
    f32 at[16];

    KERNEL_FN explicit Harmonics(Vec3 direction) {
        const f32 x = direction.x, y = direction.y, z = direction.z, xx = x * x, yy = y * y, zz = z * z;
        at[0] = 0.28209479f;
        at[1] = -0.48860251f * y, at[2] = 0.48860251f * z, at[3] = -0.48860251f * x;
        at[4] = 1.09254843f * x * y, at[5] = -1.09254843f * y * z, at[6] = 0.31539157f * (2.0f * zz - xx - yy);
        at[7] = -1.09254843f * x * z, at[8] = 0.54627422f * (xx - yy);
        at[9] = -0.59004359f * y * (3.0f * xx - yy), at[10] = 2.89061144f * x * y * z;
        at[11] = -0.45704580f * y * (4.0f * zz - xx - yy), at[12] = 0.37317633f * z * (2.0f * zz - 3.0f * xx - 3.0f * yy);
        at[13] = -0.45704580f * x * (4.0f * zz - xx - yy), at[14] = 1.44530572f * z * (xx - yy);
        at[15] = -0.59004359f * x * (xx - 3.0f * yy);
    }

    // In the values of the pictures that it was fitted to, which are sRGB.
    KERNEL_FN Vec3 color(const Vec3* coefficients, u32 terms) const {
        Vec3 sum = splat(0.5f);
        for (u32 i = 0; i < 16; ++i)
            if (i < terms) sum += fetch(coefficients + i) * at[i];
        return greater(sum, splat(0.0f));
    }
};
