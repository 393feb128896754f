// Evaluates patterns, which src/asset/pattern describes. Each is a list of nodes for a machine with
// registers.
#pragma once
#include "pattern/attribute.h"
#include "texture/lookup.h"

// All that a pattern can read at one point of a surface.
struct PatternPoint {
    const PatternNode* nodes;
    const Float4* values;
    const Float4* copy_values;
    TextureReader textures;
    AttributePoint attributes;
};

KERNEL_FN PatternValue read_texture(const PatternPoint& point, u32 index, PatternValue coordinates) {
    const Vec3 uv = coordinates.value.rgb;
    return {point.textures.read(index, {uv.x, uv.y}, min(coordinates.width, FAR)), 0.0f};
}

// One of a node's operands, or zero if it has fewer.
KERNEL_FN PatternValue read_operand(const PatternPoint& point, const PatternNode& node, u32 number,
                                    const PatternValue* registers) {
    if (number >= node.operand_count) {
        return {};
    }
    const u32 source = node.operands[number];
    return source < PATTERN_REGISTERS ? registers[source]
                                      : PatternValue{to_rgba(point.values[source - PATTERN_REGISTERS]), 0.0f};
}

KERNEL_FN PatternValue evaluate_node(const PatternPoint& point, const PatternNode& node,
                                     const PatternValue* registers) {
    const PatternValue a = read_operand(point, node, 0, registers);
    switch (node.operation) {
        case NODE_KEYS:
            return {to_rgba(point.values[node.index]), 0.0f};
        case NODE_COPY_PRIMVAR: {
            const Float4 value = point.copy_values[node.index];
            return value.w < FAR ? PatternValue{to_rgba(value), 0.0f} : a;
        }
        case NODE_TEXTURE:
        case NODE_TEXTURE_SEQUENCE: {
            const bool is_sequence = node.operation == NODE_TEXTURE_SEQUENCE;
            return read_texture(point, is_sequence ? float_as_uint(point.values[node.index].w) : node.index,
                                a);
        }
        case NODE_CHANNEL:
            return {splat_rgba(node.index < 3 ? component(a.value.rgb, int(node.index)) : a.value.alpha),
                    a.width};
        case NODE_MATH: {
            const PatternValue b = read_operand(point, node, 1, registers);
            const PatternValue c = read_operand(point, node, 2, registers);
            const PatternValue d = read_operand(point, node, 3, registers);
            return evaluate_filtered_math(node.index, a, b, c, d);
        }
        default:
            return read_attribute(point.attributes, node);
    }
}

// The first three components of the pattern that starts at a node.
NOINLINE_FN Vec3 evaluate_pattern(const PatternPoint& point, u32 first_node) {
    // A node reads only registers that earlier ones have written.
    PatternValue registers[PATTERN_REGISTERS];
    registers[0] = {};
    for (const PatternNode* next = point.nodes + first_node;; ++next) {
        const PatternNode node = fetch(next);
        if (node.operation == NODE_END) {
            return read_operand(point, node, 0, registers).value.rgb;
        }
        registers[node.target] = evaluate_node(point, node, registers);
    }
}

KERNEL_FN bool has_patterns(const Material& material) {
    return PATTERNS && material.patterns != NONE;
}

// Whether a material's layers are as OpenPBR describes them, and not as glTF does.
KERNEL_FN bool is_open_pbr(const KernelScene& scene, const Material& material) {
    return OPEN_PBR && has_patterns(material) && scene.patterns.sets[material.patterns].open_pbr_inputs;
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
                {surface,
                 ray_width / safe_sqrt(max(length(surface.area_normal), 1e-30f)),
                 {f32(scene.origin[0]), f32(scene.origin[1]), f32(scene.origin[2])},
                 set.tangent_primvar,
                 bool(copy_flags(scene, surface.copy) & COPY_MIRRORED)}} {}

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

    // A colour that OpenPBR allows outside Rec.709's gamut, since the film's may be wider.
    KERNEL_FN Vec3 wide_color(u32 input) const {
        return OPEN_PBR && set.open_pbr_inputs ? vector(input, make_vec3(1.0f)) : color(input);
    }

    // An input that multiplies a factor by at most one.
    KERNEL_FN f32 share(u32 input) const {
        return clamp01(number(input, 1.0f));
    }

    // The value of one of OpenPBR's own inputs.
    KERNEL_FN Vec3 open_pbr(u32 input) const {
        return vector(input, set.open_pbr_values[input - FIRST_OPEN_PBR_INPUT]);
    }
};
