// The functions of patterns, which src/asset/pattern/math.rs describes. The host folds constants with this
// very code. Every result is finite.
#pragma once
#include "pattern/noise.h"
#include "util/color.h"

// A GPU's sine is accurate only near zero.
KERNEL_FN f32 wrap_angle(f32 angle) {
    return angle - 2.0f * PI * floor(angle * (0.5f / PI) + 0.5f);
}

// The remainder that has the sign of `divisor`. A GPU's quotient may round to the wrong side of a whole one.
KERNEL_FN f32 modulo(f32 x, f32 divisor) {
    const f32 remainder = x - divisor * floor(x / divisor);
    if (abs(remainder) >= abs(divisor)) {
        return remainder - divisor;
    }
    return remainder * divisor < 0.0f ? remainder + divisor : remainder;
}

// A negative base has only whole powers. Its others are zero.
KERNEL_FN f32 signed_power(f32 base, f32 exponent) {
    if (exponent == 0.0f) {
        return 1.0f;
    }
    const f32 magnitude = pow(abs(base), exponent);
    if (base >= 0.0f) {
        return magnitude;
    }
    const f32 parity = exponent - 2.0f * floor(0.5f * exponent);
    return parity == 0.0f ? magnitude : parity == 1.0f ? -magnitude : 0.0f;
}

// Hue is in turns from red.
KERNEL_FN Vec3 rgb_to_hsv(Vec3 color) {
    const f32 value = max_component(color);
    const f32 chroma = value + max_component(-color);
    if (!(value > 0.0f && chroma > 0.0f)) {
        return {0.0f, 0.0f, value};
    }
    const f32 sixths = color.x == value   ? (color.y - color.z) / chroma
                       : color.y == value ? (color.z - color.x) / chroma + 2.0f
                                          : (color.x - color.y) / chroma + 4.0f;
    return {sixths / 6.0f + f32(sixths < 0.0f), chroma / value, value};
}

KERNEL_FN Vec3 hsv_to_rgb(Vec3 hsv) {
    const auto channel = [&](f32 own_hue) {
        const f32 turns = hsv.x - own_hue;
        const f32 sixths_away = 6.0f * abs(turns - floor(turns + 0.5f));
        return hsv.z * (1.0f - max(hsv.y, 0.0f) * clamp01(sixths_away - 1.0f));
    };
    return {channel(0.0f), channel(1.0f / 3.0f), channel(2.0f / 3.0f)};
}

// Scales, then turns anticlockwise, then translates, as UsdTransform2d does.
KERNEL_FN Vec3 transform_2d(Vec3 coordinates, Vec3 scale, f32 degrees, Vec3 translation) {
    const f32 turns = degrees / 360.0f;
    const f32 angle = 2.0f * PI * (turns - floor(turns + 0.5f));
    const Vec3 scaled = coordinates * scale;
    const f32 u = cos(angle) * scaled.x - sin(angle) * scaled.y + translation.x;
    const f32 v = sin(angle) * scaled.x + cos(angle) * scaled.y + translation.y;
    return {u, v, 0.0f};
}

// Applies a function of numbers to each component.
template <class Function>
KERNEL_FN Rgba each_component(Rgba a, Rgba b, Rgba c, Rgba d, Function function) {
    return {{function(a.rgb.x, b.rgb.x, c.rgb.x, d.rgb.x), function(a.rgb.y, b.rgb.y, c.rgb.y, d.rgb.y),
             function(a.rgb.z, b.rgb.z, c.rgb.z, d.rgb.z)},
            function(a.alpha, b.alpha, c.alpha, d.alpha)};
}

KERNEL_FN Rgba splat_rgba(f32 x) {
    return {make_vec3(x), x};
}

// The noises, which are long, and so have one copy for both numbers of dimensions.
NOINLINE_FN Rgba evaluate_noise(u32 function, Vec3 position, f32 first, f32 second, f32 third) {
    const bool is_flat = function == MATH_PERLIN_2D || function == MATH_CELL_2D || function == MATH_WORLEY_2D;
    const u32 dimensions = is_flat ? 2 : 3;
    position.z = is_flat ? 0.0f : position.z;
    if (function == MATH_PERLIN_2D || function == MATH_PERLIN_3D) {
        return {fractal_noise(position, dimensions, first, second, third), 1.0f};
    }
    if (function == MATH_WORLEY_2D || function == MATH_WORLEY_3D) {
        const WorleyFeatures features = worley_features(position, dimensions, first);
        if (second != 1.0f) {
            return {features.distances, features.distances.x};
        }
        position = features.nearest;
    }
    const LatticePoint cell = lattice_point(position);
    return {cell_vector(cell, dimensions), cell_number(cell, dimensions)};
}

KERNEL_FN Rgba evaluate_unchecked(u32 function, Rgba a, Rgba b, Rgba c, Rgba d) {
    const auto each = [&](auto of_numbers) { return each_component(a, b, c, d, of_numbers); };
    switch (function) {
        case MATH_ADD:
            return a + b;
        case MATH_SUBTRACT:
            return a + b * -1.0f;
        case MATH_MULTIPLY:
            return a * b;
        case MATH_MULTIPLY_ADD:
            return a * b + c;
        case MATH_DIVIDE:
            return {a.rgb / b.rgb, a.alpha / b.alpha};
        case MATH_MODULO:
            return each([](f32 x, f32 y, f32, f32) { return modulo(x, y); });
        case MATH_POWER:
            return each([](f32 x, f32 y, f32, f32) { return signed_power(x, y); });
        case MATH_MIN:
            return {min(a.rgb, b.rgb), min(a.alpha, b.alpha)};
        case MATH_MAX:
            return {max(a.rgb, b.rgb), max(a.alpha, b.alpha)};
        case MATH_ATAN2:
            return each([](f32 y, f32 x, f32, f32) { return atan2(y, x); });
        case MATH_ABS:
            return {abs(a.rgb), abs(a.alpha)};
        case MATH_FLOOR:
            return each([](f32 x, f32, f32, f32) { return floor(x); });
        case MATH_SIGN:
            return each([](f32 x, f32, f32, f32) { return f32(x > 0.0f) - f32(x < 0.0f); });
        case MATH_SQRT:
            return {safe_sqrt(a.rgb), safe_sqrt(a.alpha)};
        case MATH_LN:
            return each([](f32 x, f32, f32, f32) { return log(x); });
        case MATH_EXP:
            return each([](f32 x, f32, f32, f32) { return exp(x); });
        case MATH_SIN:
            return each([](f32 x, f32, f32, f32) { return sin(wrap_angle(x)); });
        case MATH_COS:
            return each([](f32 x, f32, f32, f32) { return cos(wrap_angle(x)); });
        case MATH_MIX:
            return each([](f32 from, f32 to, f32 share, f32) { return lerp(from, to, share); });
        case MATH_IF_GREATER:
            return each([](f32 x, f32 y, f32 yes, f32 no) { return x > y ? yes : no; });
        case MATH_IF_EQUAL:
            return each([](f32 x, f32 y, f32 yes, f32 no) { return x == y ? yes : no; });
        case MATH_DOT:
            // Hashes are made with it, so every device must round it alike.
            return splat_rgba(exact_mul(a.rgb.x, b.rgb.x) + exact_mul(a.rgb.y, b.rgb.y) +
                              exact_mul(a.rgb.z, b.rgb.z));
        case MATH_CROSS:
            return {cross(a.rgb, b.rgb), 1.0f};
        case MATH_COMBINE:
            return {{a.rgb.x, b.rgb.y, c.rgb.z}, d.alpha};
        case MATH_RGB_TO_HSV:
            return {rgb_to_hsv(a.rgb), a.alpha};
        case MATH_HSV_TO_RGB:
            return {hsv_to_rgb(a.rgb), a.alpha};
        case MATH_TRANSFORM_2D:
            return {transform_2d(a.rgb, b.rgb, c.rgb.x, d.rgb), 1.0f};
        default:
            return evaluate_noise(function, a.rgb, b.rgb.x, c.rgb.x, d.rgb.x);
    }
}

// One of the `MATH_` functions. What is not a number becomes zero, and what is infinite becomes `FAR`.
KERNEL_FN Rgba evaluate_math(u32 function, Rgba a, Rgba b, Rgba c, Rgba d) {
    const Rgba result = evaluate_unchecked(function, a, b, c, d);
    const auto finite = [](f32 x) { return x == x ? clamp(x, -FAR, FAR) : 0.0f; };
    return {{finite(result.rgb.x), finite(result.rgb.y), finite(result.rgb.z)}, finite(result.alpha)};
}
