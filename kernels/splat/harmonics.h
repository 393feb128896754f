// A splat's colour, which depends on the direction that it is seen along.
#pragma once
#include "layout.h"

// The real spherical harmonics to degree 3 in one direction, in the order and with the signs of 3D Gaussian
// Splatting.
struct Harmonics {
    f32 basis[HARMONIC_TERMS];

    KERNEL_FN explicit Harmonics(Vec3 direction) {
        const f32 x = direction.x;
        const f32 y = direction.y;
        const f32 z = direction.z;
        const f32 xx = x * x;
        const f32 yy = y * y;
        const f32 zz = z * z;

        basis[0] = 0.28209479f;

        basis[1] = -0.48860251f * y;
        basis[2] = 0.48860251f * z;
        basis[3] = -0.48860251f * x;

        basis[4] = 1.09254843f * x * y;
        basis[5] = -1.09254843f * y * z;
        basis[6] = 0.31539157f * (2.0f * zz - xx - yy);
        basis[7] = -1.09254843f * x * z;
        basis[8] = 0.54627422f * (xx - yy);

        basis[9] = -0.59004359f * y * (3.0f * xx - yy);
        basis[10] = 2.89061144f * x * y * z;
        basis[11] = -0.45704580f * y * (4.0f * zz - xx - yy);
        basis[12] = 0.37317633f * z * (2.0f * zz - 3.0f * xx - 3.0f * yy);
        basis[13] = -0.45704580f * x * (4.0f * zz - xx - yy);
        basis[14] = 1.44530572f * z * (xx - yy);
        basis[15] = -0.59004359f * x * (xx - 3.0f * yy);
    }

    // The colour from the first `terms` coefficients, in the values of the pictures that it was trained on,
    // which are sRGB.
    KERNEL_FN Vec3 color(const Vec3* coefficients, u32 terms) const {
        Vec3 sum = make_vec3(0.5f);
        for (u32 i = 0; i < HARMONIC_TERMS; ++i) {
            if (i < terms) {
                sum += fetch(coefficients + i) * basis[i];
            }
        }
        return max(sum, make_vec3(0.0f));
    }
};
