// Cylinders and ellipsoids, which shine outwards. Each is a unit shape that the light's three axes map to the
// world, so any scale or shear is exact.
//
// `to_light` is the vector from a point to the light's centre. Each function gives a direction with the
// distance and the density of the point that it leads to, or a density of zero.
#pragma once
#include "light/sample.h"
#include "util/affine.h"
#include "util/sampling.h"

// A point of a light's surface, as it is seen from outside.
struct SeenPoint {
    Vec3 direction;
    f32 distance;
    f32 pdf;
};

// The map from a light's unit shape to the world, without the light's position.
KERNEL_FN Affine unit_to_world(const Light& light) {
    return {light.axes[0], light.axes[1], light.axes[2], make_vec3(0.0f)};
}

// One minus the cosine of a sphere's angular radius, or zero from inside it.
KERNEL_FN f32 sphere_spread(f32 radius, Vec3 to_centre) {
    const f32 sine2 = square(radius) / length_squared(to_centre);
    return sine2 < 1.0f ? sine2 / (1.0f + safe_sqrt(1.0f - sine2)) : 0.0f;
}

// The distance along a direction that is known to meet the sphere.
KERNEL_FN f32 distance_to_sphere(f32 radius, Vec3 to_centre, Vec3 direction) {
    const Vec3 off_axis = cross(to_centre, direction);
    return dot(to_centre, direction) - safe_sqrt(square(radius) - length_squared(off_axis));
}

// Whether a ray from outside a sphere meets it.
KERNEL_FN bool meets_sphere(f32 radius, Vec3 to_centre, Vec3 direction) {
    return dot(to_centre, direction) > 0.0f && length_squared(cross(to_centre, direction)) < square(radius);
}

// An ellipsoid is drawn evenly over the unit sphere's cone. The map M takes a unit vector v to the world, and
// multiplies the solid angle around it by |det M| / |M v|³.
KERNEL_FN SeenPoint ellipsoid_point(const Affine& to_world, Vec3 to_centre, Vec3 local_direction) {
    const f32 spread = sphere_spread(1.0f, to_centre);
    if (!(spread > 0.0f)) {
        return {};
    }
    const Vec3 stretched = transform_vector(to_world, local_direction);
    const f32 stretch = length(stretched);
    return {stretched / stretch, stretch * distance_to_sphere(1.0f, to_centre, local_direction),
            cone_pdf(spread) * (square(stretch) * stretch / abs(determinant(to_world)))};
}

KERNEL_FN SeenPoint sample_ellipsoid(const Affine& to_world, Vec3 to_light, Vec2 u) {
    const Vec3 to_centre = inverse_transform_vector(to_world, to_light);
    const Vec3 in_cone = sample_cone(sphere_spread(1.0f, to_centre), u);
    return ellipsoid_point(to_world, to_centre, Basis(normalize(to_centre)).to_world(in_cone));
}

KERNEL_FN SeenPoint intersect_ellipsoid(const Affine& to_world, Vec3 to_light, Vec3 direction) {
    const Vec3 to_centre = inverse_transform_vector(to_world, to_light);
    const Vec3 local_direction = normalize(inverse_transform_vector(to_world, direction));
    return meets_sphere(1.0f, to_centre, local_direction)
               ? ellipsoid_point(to_world, to_centre, local_direction)
               : SeenPoint{};
}

// A cylinder is drawn in two steps: a straight line of its wall, evenly across the width that is seen, and
// then a point of that line, evenly in angle (Kulla and Fajardo's equi-angular sampling, 2012). So a long
// tube close by is no noisier than a short one.
//
// This is such a line. The unit cylinder runs from -1 to 1 along X.
struct WallLine {
    // In the unit cylinder's cross-section: how far the ray goes to the wall, and to abreast of the axis.
    f32 to_wall;
    f32 to_axis;
    // In the world: the line's direction, and the shortest vector to it.
    Vec3 along;
    Vec3 to_nearest;
    // Where it starts, counted from that nearest point, and the angle that it subtends.
    f32 start;
    f32 angle;

    // `heading` is a unit vector in the cross-section, which must meet the wall.
    KERNEL_FN WallLine(const Affine& to_world, Vec3 to_centre, Vec3 heading) {
        const Vec3 in_section = {0.0f, to_centre.y, to_centre.z};
        to_wall = distance_to_sphere(1.0f, in_section, heading);
        to_axis = dot(in_section, heading);

        const f32 half_length = length(to_world.x);
        const Vec3 to_middle = to_world.x * to_centre.x + transform_vector(to_world, heading * to_wall);
        along = to_world.x / half_length;
        const f32 middle = dot(to_middle, along);
        to_nearest = to_middle - along * middle;
        start = middle - half_length;
        const f32 end = middle + half_length;
        angle = atan2(2.0f * half_length * length(to_nearest), length_squared(to_nearest) + start * end);
    }

    // The density, per solid angle, of its point at this distance.
    KERNEL_FN f32 pdf(const Affine& to_world, f32 distance) const {
        const f32 section_area = abs(determinant(to_world)) / length(to_world.x);
        const f32 density =
            (length(to_nearest) / to_wall) * (to_axis / to_wall) * distance / (2.0f * section_area * angle);
        return density < FAR ? density : 0.0f;
    }
};

KERNEL_FN SeenPoint sample_cylinder(const Affine& to_world, Vec3 to_light, Vec2 u) {
    const Vec3 to_centre = inverse_transform_vector(to_world, to_light);
    const f32 axis_distance = safe_sqrt(square(to_centre.y) + square(to_centre.z));
    if (!(axis_distance > 1.0f)) {
        return {};
    }

    // Choose by how much the ray misses the axis.
    const Vec3 forward = Vec3{0.0f, to_centre.y, to_centre.z} / axis_distance;
    const Vec3 sideways = {0.0f, -forward.z, forward.y};
    const f32 sine = (2.0f * u.x - 1.0f) / axis_distance;
    const WallLine line(to_world, to_centre, forward * safe_sqrt(1.0f - square(sine)) + sideways * sine);

    // Turn from the line's start towards its end, by the sum of the two angles' tangents.
    const f32 nearest = length(line.to_nearest);
    const f32 turn_sine = sin(u.y * line.angle);
    const f32 turn_cosine = cos(u.y * line.angle);
    const f32 offset = nearest * (line.start * turn_cosine + nearest * turn_sine) /
                       safe_divisor(nearest * turn_cosine - line.start * turn_sine);
    const Vec3 to_point = line.to_nearest + line.along * offset;
    const f32 distance = length(to_point);
    return {to_point / distance, distance, line.pdf(to_world, distance)};
}

KERNEL_FN SeenPoint intersect_cylinder(const Affine& to_world, Vec3 to_light, Vec3 direction) {
    const Vec3 to_centre = inverse_transform_vector(to_world, to_light);
    const Vec3 local_direction = inverse_transform_vector(to_world, direction);
    const Vec3 in_section = {0.0f, to_centre.y, to_centre.z};
    const f32 speed = safe_sqrt(square(local_direction.y) + square(local_direction.z));
    const Vec3 heading = Vec3{0.0f, local_direction.y, local_direction.z} / speed;
    if (!(length_squared(in_section) > 1.0f && meets_sphere(1.0f, in_section, heading))) {
        return {};
    }
    const WallLine line(to_world, to_centre, heading);
    const f32 t = line.to_wall / speed;
    if (!(abs(local_direction.x * t - to_centre.x) < 1.0f)) {
        return {};
    }
    return {direction, t, line.pdf(to_world, t)};
}

// These two are out of line, so that a stage with only other shapes pays no registers for them.
NOINLINE_FN SeenPoint sample_round_light(const Light& light, Vec3 to_light, Vec2 u) {
    const Affine to_world = unit_to_world(light);
    return light.kind == LIGHT_CYLINDER ? sample_cylinder(to_world, to_light, u)
                                        : sample_ellipsoid(to_world, to_light, u);
}

NOINLINE_FN SeenPoint intersect_round_light(const Light& light, Vec3 to_light, Vec3 direction) {
    const Affine to_world = unit_to_world(light);
    return light.kind == LIGHT_CYLINDER ? intersect_cylinder(to_world, to_light, direction)
                                        : intersect_ellipsoid(to_world, to_light, direction);
}
