// The values of patterns, each with the width that a texture would be filtered over.
#pragma once
#include "pattern/math.h"

// A value of a pattern.
struct PatternValue {
    Rgba value;
    // About how much the value changes across the ray. A texture is filtered over that of its coordinates.
    f32 width;
};

// The width of a function's result, by the rules of derivatives where coordinates are likely to meet them.
KERNEL_FN f32 width_of_math(u32 function, PatternValue a, PatternValue b, PatternValue c, PatternValue d) {
    const auto stretch = [](PatternValue factor) {
        return safe_sqrt(abs(factor.value.rgb.x * factor.value.rgb.y));
    };
    switch (function) {
        case MATH_ADD:
        case MATH_SUBTRACT:
            return safe_sqrt(square(a.width) + square(b.width));
        case MATH_MULTIPLY:
        case MATH_MULTIPLY_ADD:
        case MATH_TRANSFORM_2D:
            return a.width * stretch(b) + b.width * stretch(a) + c.width;
        case MATH_DIVIDE:
            return a.width / max(stretch(b), LEAST_DIVISOR);
        case MATH_DOT:
        case MATH_CROSS:
            return a.width * length(b.value.rgb) + b.width * length(a.value.rgb);
        case MATH_MIX:
            return max(a.width, b.width);
        case MATH_IF_GREATER:
        case MATH_IF_EQUAL:
            return max(c.width, d.width);
        case MATH_MODULO:
        case MATH_MIN:
        case MATH_MAX:
        case MATH_ABS:
        case MATH_COMBINE:
            return max(a.width, max(b.width, c.width));
        default:
            return 0.0f;
    }
}

KERNEL_FN PatternValue evaluate_filtered_math(u32 function, PatternValue a, PatternValue b, PatternValue c,
                                              PatternValue d) {
    return {evaluate_math(function, a.value, b.value, c.value, d.value), width_of_math(function, a, b, c, d)};
}
