// Evaluates patterns, which src/asset/pattern.rs describes. Each is a list of nodes for a stack machine.
#pragma once
#include "geom/surface_point.h"
#include "texture/lookup.h"

KERNEL_FN Rgba to_rgba(const Float4& value) {
    return {value.xyz, value.w};
}

// A value on the stack.
struct PatternValue {
    Rgba value;
    // The ray's width, if the first two components are taken for texture coordinates.
    f32 width;
};

// All that a pattern can read at one point of a surface.
struct PatternPoint {
    const PatternNode* nodes;
    const Float4* values;
    const Float4* copy_values;
    TextureReader textures;
    const Shape* shape;
    Triangle triangle;
    Vec2 barycentrics;
    // The ray's width, over the square root of twice the triangle's area.
    f32 relative_width;
};

// Interpolates the values at the triangle's corners.
KERNEL_FN PatternValue interpolate_corners(const PatternPoint& point, Rgba a, Rgba b, Rgba c) {
    const f32 twice_uv_area = abs(cross(b.rgb - a.rgb, c.rgb - a.rgb).z);
    return {interpolate(a, b, c, point.barycentrics), point.relative_width * safe_sqrt(twice_uv_area)};
}

KERNEL_FN PatternValue read_uvs(const PatternPoint& point) {
    const auto corner = [&](int i) {
        const Vec2 uv = point.shape->uvs ? point.shape->uvs[point.triangle.corners[i]] : Vec2{0.0f, 0.0f};
        return Rgba{{uv.x, 1.0f - uv.y, 0.0f}, 1.0f};
    };
    return interpolate_corners(point, corner(0), corner(1), corner(2));
}

// One of the mesh's primvars at a vertex, or zero if the mesh lacks it.
KERNEL_FN Rgba primvar_at_vertex(const Shape& shape, u32 primvar, u32 vertex) {
    if (primvar >= shape.primvar_count) {
        return {make_vec3(0.0f), 0.0f};
    }
    return to_rgba(shape.primvars[u64(vertex) * shape.primvar_count + primvar]);
}

KERNEL_FN PatternValue read_vertex_primvar(const PatternPoint& point, u32 primvar) {
    const auto corner = [&](int i) {
        return primvar_at_vertex(*point.shape, primvar, point.triangle.corners[i]);
    };
    return interpolate_corners(point, corner(0), corner(1), corner(2));
}

// Scales, then turns anticlockwise, then translates, as UsdTransform2d does.
KERNEL_FN PatternValue transform_2d(PatternValue coordinates, Vec3 scale, f32 degrees, Vec3 translation) {
    const f32 turns = degrees / 360.0f;
    const f32 angle = 2.0f * PI * (turns - floor(turns + 0.5f));
    const Vec3 scaled = coordinates.value.rgb * scale;
    const f32 u = cos(angle) * scaled.x - sin(angle) * scaled.y + translation.x;
    const f32 v = sin(angle) * scaled.x + cos(angle) * scaled.y + translation.y;
    return {{{u, v, 0.0f}, 1.0f}, coordinates.width * safe_sqrt(abs(scale.x * scale.y))};
}

KERNEL_FN PatternValue read_texture(const PatternPoint& point, u32 index, PatternValue coordinates) {
    const Vec3 uv = coordinates.value.rgb;
    return {point.textures.read(index, {uv.x, uv.y}, coordinates.width), 0.0f};
}

// Carries out one node, whose operands start at `operands`.
KERNEL_FN PatternValue evaluate_node(const PatternPoint& point, const PatternNode& node,
                                     const PatternValue* operands) {
    switch (node.operation) {
        case NODE_KEYS:
            return {to_rgba(point.values[node.index]), 0.0f};
        case NODE_UVS:
            return read_uvs(point);
        case NODE_VERTEX_PRIMVAR:
            return read_vertex_primvar(point, node.index);
        case NODE_COPY_PRIMVAR: {
            const Float4 value = point.copy_values[node.index];
            return value.w < FAR ? PatternValue{to_rgba(value), 0.0f} : operands[0];
        }
        case NODE_TRANSFORM_2D:
            return transform_2d(operands[0], operands[1].value.rgb, operands[2].value.rgb.x,
                                operands[3].value.rgb);
        case NODE_TEXTURE:
            return read_texture(point, node.index, operands[0]);
        case NODE_TEXTURE_SEQUENCE:
            return read_texture(point, float_as_uint(point.values[node.index].w), operands[0]);
        case NODE_MULTIPLY_ADD:
            return {operands[0].value * operands[1].value + operands[2].value, 0.0f};
        case NODE_CHANNEL: {
            const Rgba value = operands[0].value;
            const f32 channel = node.index < 3 ? component(value.rgb, int(node.index)) : value.alpha;
            return {{make_vec3(channel), channel}, 0.0f};
        }
        default:
            return {to_rgba(node.constant), 0.0f};
    }
}

// The first three components of the pattern that starts at a node.
NOINLINE_FN Vec3 evaluate_pattern(const PatternPoint& point, u32 first_node) {
    PatternValue stack[PATTERN_STACK] = {};
    for (const PatternNode* node = point.nodes + first_node; node->operation != NODE_END; ++node) {
        stack[node->place] = evaluate_node(point, *node, stack + node->place);
    }
    return stack[0].value.rgb;
}

KERNEL_FN bool has_patterns(const Material& material) {
    return PATTERNS && material.patterns != NONE;
}

// The patterns of a material that has any, at one point of a surface.
struct PatternReader {
    const PatternSet& set;
    PatternPoint point;

    // The ray is `ray_width` across.
    KERNEL_FN PatternReader(const KernelScene& scene, const SurfacePoint& surface, const Material& material,
                            f32 ray_width = 0.0f, TextureAccess access = {})
        : set(scene.patterns.sets[material.patterns]),
          point{scene.patterns.nodes,
                scene.patterns.values,
                scene.patterns.values + (scene.patterns.rows ? scene.patterns.rows[surface.copy] : 0),
                TextureReader(scene, access),
                &surface.shape,
                surface.triangle,
                surface.barycentrics,
                ray_width / safe_sqrt(max(length(surface.area_normal), 1e-30f))} {}

    KERNEL_FN bool feeds(u32 input) const {
        return set.first_nodes[input] != NONE;
    }

    // The value of an `INPUT_`, or `absent` if no pattern feeds it.
    KERNEL_FN Vec3 vector(u32 input, Vec3 absent) const {
        return feeds(input) ? evaluate_pattern(point, set.first_nodes[input]) : absent;
    }

    KERNEL_FN f32 number(u32 input, f32 absent) const {
        return vector(input, make_vec3(absent)).x;
    }

    // An input that cannot be negative.
    KERNEL_FN Vec3 color(u32 input, Vec3 absent = make_vec3(1.0f)) const {
        return min(max(vector(input, absent), make_vec3(0.0f)), make_vec3(FAR));
    }

    // An input that multiplies a factor by at most one.
    KERNEL_FN f32 share(u32 input) const {
        return clamp01(number(input, 1.0f));
    }
};
