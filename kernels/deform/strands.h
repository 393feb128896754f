// What is posed for curves alone, after a copy's vertices: the stirring of a physical wind, and the normals
// of an exact copy's ribbons.
#pragma once
#include "deform/deformers.h"
#include "deform/plant/branch.h"
#include "geom/curve.h"

// The natural frequency of a strand that is a metre long, which is that of a plant's stem.
constexpr f32 STRAND_FREQUENCY = 0.55f * 2.55f;
// Fur is slowed by the air that it holds, and never shakes faster than this.
constexpr f32 FASTEST_STRAND = 4.0f;
// The share of their lean by which ripples run through strands, and the ripples' length in strands' lengths.
constexpr f32 RIPPLE_SHARE = 0.35f;
constexpr f32 RIPPLE_LENGTHS = 12.0f;

// A bent strand keeps its length if it sinks by this share of its sway, times its lean.
constexpr f32 SINKING = 0.45f;

// How far the strands at a point lean, as the slope of their tips. It is the same for all that are there, so
// a cage can follow it. `rest` is the point in the mesh's space, and `root` where its strands grow in the
// world.
KERNEL_FN Vec3 strand_lean(const Air& air, const DeformingCopy& copy, const Shape& shape, Vec3 position,
                           Vec3 root, Vec3 rest) {
    const WindField& field = air.fields[copy.plant.field];
    const f32 metres = shape.curves.strand_length * width_scale(copy);
    const f32 own_frequency = STRAND_FREQUENCY * pow(metres, FREQUENCY_EXPONENT) * field.stiffening;
    const f32 frequency = min(own_frequency, FASTEST_STRAND);
    const Vec3 ambient = followed_velocity(field, position, frequency);
    const WindLoad load = wind_load(air, ambient, position, frequency, field.damping);
    const f32 lean_per_pressure = SLOPE_OF_LOAD * DRAG / square(2.0f * PI * own_frequency * metres);
    const f32 most_lean = f32(MOST_LEAN_PERCENT) / 100.0f;
    const f32 steady = limited_lean(min(length(load.pressure) * lean_per_pressure, 1e9f), most_lean);

    // Two waves cross the copy, one along the wind and one across it.
    const Vec3 place = rest / (RIPPLE_LENGTHS * shape.curves.strand_length);
    const u32 seed = hash(copy.plant.seed);
    const f32 along =
        sin_phase(phase_at_clock(air, 0.61f * frequency) + seed + phase_of(dot(place, {0.5f, 0.3f, 0.8f})));
    const f32 across = sin_phase(phase_at_clock(air, 0.83f * frequency) + (seed << 16) +
                                 phase_of(dot(place, {-0.7f, 0.6f, 0.4f})));
    const f32 ripple = RIPPLE_SHARE * field.flutter;
    const Vec3 downwind = normalize_or(load.pressure, make_vec3(0.0f));
    const Vec3 side = {-downwind.z, 0.0f, downwind.x};
    const Vec3 lean = (downwind * (1.0f - ripple + ripple * along) + side * (ripple * across)) * steady;

    // A push takes the wind's place, on strands that stand still.
    if (!air.push_starts || copy.mesh_deformers != 0) {
        return lean;
    }
    const Vec3 push = push_at(air, root, metres, false);
    return lean * (1.0f - length(push)) + push * most_lean;
}

// Does `STAGE_STIR` for one vertex. A cage's curves have twins of its vertices, so its skin stays where it
// is.
KERNEL_FN void stir_vertex(const KernelScene& scene, u32 copy_index, u32 vertex) {
    const DeformingCopy& copy = scene.deforming[copy_index];
    const Shape& shape = scene.shapes[copy.shape];
    Vec3* posed = scene.posed_vertices + copy.first_vertex;
    const Flex flex = shape.curves.flexes[vertex];
    const bool is_caged = shape.tets;
    const Vec3 position = is_caged ? posed[vertex] : transform_point(copy_frame(scene, copy), posed[vertex]);

    Vec3 shift = make_vec3(0.0f);
    if (flex.length != 0.0f) {
        const Vec3 from_root = transform_vector(copy.linear, flex.from_root);
        const Vec3 lean =
            strand_lean(scene.air, copy, shape, position, position - from_root, shape.cage_vertices[vertex]);

        // Only the lean across a strand bends it, and it sinks to keep its length.
        const Vec3 axis = normalize_or(from_root, make_vec3(0.0f));
        const Vec3 bend = lean - axis * dot(axis, lean);
        const Vec3 sinking = axis * (SINKING * abs(flex.length) * length_squared(bend));
        shift = (bend * flex.length - sinking) * width_scale(copy);
    }
    if (!is_finite(shift)) {
        shift = make_vec3(0.0f);
    }
    if (is_caged) {
        posed[shape.cage_vertex_count + vertex] = position + shift;
    } else {
        posed[vertex] += transpose_transform_vector(copy.rotation, shift);
    }
}

// Does `STAGE_RIBBONS` for one vertex. Wind bends a ribbon's centre line, and its width follows that.
KERNEL_FN void pose_ribbon_normal(const KernelScene& scene, u32 copy_index, u32 vertex) {
    const DeformingCopy& copy = scene.deforming[copy_index];
    const Shape& shape = scene.shapes[copy.shape];
    const Binding& binding = shape.mesh_binding;
    Vec3 normal = shape.normals[vertex];
    const u32 kind = DeformerList{copy.mesh_deformers}.first();
    if (kind == DEFORMER_KEYS && binding.key_normals) {
        normal = keyed_normal(scene, copy, binding, vertex);
    } else if (kind == DEFORMER_JOINTS) {
        normal = skinned_normal(scene, copy, binding, vertex, normal);
    }
    if (shape.plant.branches) {
        normal = posed_plant(scene, copy, shape).turned_normal(shape.plant.vertices[vertex], normal);
    }
    const Vec3 in_frame = transpose_transform_vector(copy.rotation, transform_normal(copy.linear, normal));
    scene.posed_vertices[copy.first_vertex + shape.cage_vertex_count + vertex] =
        normalize_or(in_frame, make_vec3(0.0f));
}
