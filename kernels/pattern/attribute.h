// What patterns read of a mesh: its attributes, and the directions and the steps that follow from them.
#pragma once
#include "geom/tangent_frame.h"
#include "pattern/value.h"

// A step to a neighbouring point is at least this share of its triangle, or rounding would hide it.
constexpr f32 LEAST_RELATIVE_STEP = 1.0f / 32768.0f;

// A point of a surface, as a ray meets it.
struct AttributePoint {
    SurfacePoint surface;
    // The ray's width, over the square root of twice the triangle's area.
    f32 relative_width;
    // Where the camera is, which kernels' own positions are relative to.
    Vec3 world_origin;
    // As in `PatternSet`.
    u32 tangent_primvar;
    bool is_mirrored;
};

// The stored attribute that a node reads, at one of the mesh's vertices.
KERNEL_FN Rgba attribute_at_vertex(const SurfacePoint& point, const PatternNode& node, u32 vertex) {
    if (node.operation == NODE_UVS) {
        const Vec2 uv = point.shape.uvs ? point.shape.uvs[vertex] : Vec2{0.0f, 0.0f};
        return {{uv.x, 1.0f - uv.y, 0.0f}, 1.0f};
    }
    if (node.operation == NODE_VERTEX_PRIMVAR) {
        return primvar_at_vertex(point.shape, node.index, vertex);
    }
    return {fetch(point.shape.positions + vertex), 1.0f};
}

// The attribute that a node reads, at one of the triangle's corners.
KERNEL_FN Rgba attribute_at_corner(const SurfacePoint& point, const PatternNode& node, int corner) {
    if (node.operation != NODE_WORLD_POSITION) {
        return attribute_at_vertex(point, node, point.triangle.corners[corner]);
    }
    // Places in the world are from the first corner, which keeps the edges precise.
    return {corner == 0 ? make_vec3(0.0f) : corner == 1 ? point.edges[0] : point.edges[1], 1.0f};
}

// How the barycentrics change over one of two steps as long as the ray is wide, which are at right angles.
KERNEL_FN Vec2 barycentric_step(const AttributePoint& point, u32 derivation) {
    const Vec3* edges = point.surface.edges;
    const f32 twice_area = max(length(point.surface.area_normal), LEAST_DIVISOR);
    const f32 step = max(point.relative_width, LEAST_RELATIVE_STEP) * safe_sqrt(twice_area);
    const f32 first_length = max(length(edges[0]), LEAST_DIVISOR);
    if (derivation == DERIVE_STEP_ACROSS) {
        return {step / first_length, 0.0f};
    }
    const f32 second_weight = step * first_length / twice_area;
    return {-second_weight * dot(edges[0], edges[1]) / square(first_length), second_weight};
}

// The smooth normal, the tangent or the bitangent in a space where the triangle has these edges.
NOINLINE_FN Vec3 surface_direction(const AttributePoint& point, u32 derivation, Vec3 first_edge,
                                   Vec3 second_edge, bool is_mirrored) {
    SurfacePoint mapped = point.surface;
    mapped.edges[0] = first_edge;
    mapped.edges[1] = second_edge;
    const Vec3 up = {0.0f, 1.0f, 0.0f};
    const Vec3 face_normal = normalize_or(cross(first_edge, second_edge), up) * (is_mirrored ? -1.0f : 1.0f);

    // The smooth normal leans from the face's as far as it does at rest.
    const Vec3 rest_normal = rest_normal_at(mapped, up);
    const f32 cosine = dot(rest_normal, rest_face_normal(mapped, up));
    const Vec3 lean = normalize_or(from_rest_plane(mapped, rest_normal, up), make_vec3(0.0f));
    const Vec3 normal =
        normalize_or(face_normal * cosine + lean * safe_sqrt(1.0f - square(cosine)), face_normal);
    if (derivation == DERIVE_NORMAL) {
        return normal;
    }
    const TangentFrame frame(mapped, rest_normal, normal, true, point.tangent_primvar);
    return derivation == DERIVE_TANGENT ? frame.tangent : frame.bitangent;
}

// Reads an attribute of a curve. That is not filtered, and is the same a step away. The tangent runs to the
// tip, and directions are the world's in every space.
KERNEL_FN Rgba read_curve_attribute(const AttributePoint& point, const PatternNode& node) {
    const SurfacePoint& surface = point.surface;
    const u32 derivation = node.operands[0];
    if (derivation >= DERIVE_NORMAL && derivation <= DERIVE_BITANGENT) {
        const Vec3 along_surface = derivation == DERIVE_TANGENT ? surface.edges[0] : surface.edges[1];
        const Vec3 normal = surface.curve.normal;
        return {derivation == DERIVE_NORMAL ? normal : normalize_or(along_surface, normal), 1.0f};
    }
    if (node.operation == NODE_WORLD_POSITION) {
        return {point.world_origin + surface.position(), 1.0f};
    }
    const auto at = [&](u32 vertex) { return attribute_at_vertex(surface, node, vertex); };
    const u32(&corners)[3] = surface.triangle.corners;
    return surface.with_last_vertex(
        interpolate(at(corners[0]), at(corners[1]), at(corners[2]), surface.barycentrics), at);
}

// Carries out a node that reads an attribute.
KERNEL_FN PatternValue read_attribute(const AttributePoint& point, const PatternNode& node) {
    const SurfacePoint& surface = point.surface;
    if (surface.is_curve()) {
        return {read_curve_attribute(point, node), 0.0f};
    }
    const Rgba a = attribute_at_corner(surface, node, 0);
    const Rgba b = attribute_at_corner(surface, node, 1);
    const Rgba c = attribute_at_corner(surface, node, 2);
    const u32 derivation = node.operands[0];
    const bool is_world = node.operation == NODE_WORLD_POSITION;
    if (derivation >= DERIVE_NORMAL && derivation <= DERIVE_BITANGENT) {
        const bool is_mirrored = is_world && point.is_mirrored;
        return {{surface_direction(point, derivation, b.rgb - a.rgb, c.rgb - a.rgb, is_mirrored), 1.0f},
                0.0f};
    }

    const Vec2 step = derivation == DERIVE_NOTHING ? Vec2{0.0f, 0.0f} : barycentric_step(point, derivation);
    const Rgba value =
        is_world ? Rgba{point.world_origin + surface.position() + b.rgb * step.x + c.rgb * step.y, 1.0f}
                 : interpolate(a, b, c, surface.barycentrics + step);
    const f32 twice_area = length(cross(b.rgb - a.rgb, c.rgb - a.rgb));
    return {value, point.relative_width * safe_sqrt(twice_area)};
}
