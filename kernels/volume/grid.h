// Grids of voxels: their values, which are interpolated trilinearly, and rays through their cells.
#pragma once
#include "util/affine.h"
#include "volume/tracker.h"

// The part of a ray that lies in a grid's box, in the grid's voxels. Distances stay those of the world.
struct GridRay {
    // Its origin is where it enters the box, which is `t_entry` along the world's ray.
    Vec3 origin;
    Vec3 direction;
    f32 t_entry;
    f32 length;

    KERNEL_FN GridRay(const Grid& grid, const Ray& ray) {
        const Vec3 start = transform_point(grid.to_voxels, ray.origin);
        direction = transform_vector(grid.to_voxels, ray.direction);
        const Vec3 size = Vec3{f32(grid.size[0]), f32(grid.size[1]), f32(grid.size[2])} * f32(CELL_VOXELS);
        const Vec3 t_low = -start * safe_reciprocal(direction);
        const Vec3 t_high = (size - start) * safe_reciprocal(direction);
        t_entry = max(max_component(min(t_low, t_high)), 0.0f);
        length = min(-max_component(-max(t_low, t_high)), ray.t_max) - t_entry;
        origin = start + direction * t_entry;
    }

    KERNEL_FN bool is_empty() const {
        return !(length > 0.0f && length < FAR && is_finite(origin));
    }

    KERNEL_FN Vec3 at(f32 distance) const {
        return origin + direction * distance;
    }
};

// The place of a cell in its grid.
struct CellPlace {
    u32 x, y, z;

    // That of the nearest cell to a point.
    KERNEL_FN static CellPlace around(const Grid& grid, Vec3 point) {
        const auto along = [](f32 voxel, u32 cells) {
            return u32(clamp(voxel * (1.0f / f32(CELL_VOXELS)), 0.0f, f32(cells - 1)));
        };
        return {along(point.x, grid.size[0]), along(point.y, grid.size[1]), along(point.z, grid.size[2])};
    }

    KERNEL_FN GridCell cell(const Grid& grid) const {
        return fetch(grid.cells + (z * grid.size[1] + y) * grid.size[0] + x);
    }

    KERNEL_FN Vec3 first_voxel() const {
        return Vec3{f32(x), f32(y), f32(z)} * f32(CELL_VOXELS);
    }
};

// The value at a point of a cell, as a share of the cell's greatest. The point counts from its first voxel.
KERNEL_FN f32 share_in_cell(const Grid& grid, GridCell cell, Vec3 point) {
    constexpr f32 WHOLE = 65535.0f;
    if (cell.brick == NONE) {
        return 1.0f;
    }
    const auto below = [](f32 voxel) { return u32(clamp(voxel, 0.0f, f32(CELL_VOXELS - 1))); };
    const u32 x = below(point.x);
    const u32 y = below(point.y);
    const u32 z = below(point.z);
    const Vec3 weights = clamp01(point - Vec3{f32(x), f32(y), f32(z)});
    const u16* first = grid.bricks + u64(cell.brick) * BRICK_VALUES + (z * BRICK_SIDE + y) * BRICK_SIDE + x;
    const auto along_x = [&](const u16* row) { return lerp(f32(row[0]), f32(row[1]), weights.x); };
    const auto along_y = [&](const u16* slice) {
        return lerp(along_x(slice), along_x(slice + BRICK_SIDE), weights.y);
    };
    return lerp(along_y(first), along_y(first + BRICK_SIDE * BRICK_SIDE), weights.z) * (1.0f / WHOLE);
}

KERNEL_FN f32 grid_value(const Grid& grid, Vec3 point) {
    const CellPlace place = CellPlace::around(grid, point);
    const GridCell cell = place.cell(grid);
    return grid.scale * cell.greatest * share_in_cell(grid, cell, point - place.first_voxel());
}

// A cell's optical depth along a ray is at most this, since its empty parts take time in proportion.
constexpr f32 GREATEST_CELL_DEPTH = 65536.0f;

// Walks a ray through the cells of a grid of densities (Amanatides and Woo, 1987), and tracks each at its own
// greatest density. Returns where the ray collides, or `FAR`.
KERNEL_FN f32 track_grid(const Grid& grid, const Ray& world_ray, Tracker& tracker) {
    const GridRay ray(grid, world_ray);
    if (!grid.cells || ray.is_empty()) {
        return FAR;
    }
    const Vec3 inverse = safe_reciprocal(ray.direction);
    const auto far_side = [](f32 along) { return along > 0.0f ? f32(CELL_VOXELS) : 0.0f; };
    const Vec3 to_exit = Vec3{far_side(inverse.x), far_side(inverse.y), far_side(inverse.z)} - ray.origin;

    CellPlace place = CellPlace::around(grid, ray.origin);
    f32 distance = 0.0f;
    f32 depth_left = tracker.next_step();
    // A step down from the first cell wraps around, and so is past the last too.
    while (place.x < grid.size[0] && place.y < grid.size[1] && place.z < grid.size[2] &&
           distance < ray.length) {
        const Vec3 exits = (place.first_voxel() + to_exit) * inverse;
        const f32 exit = -max_component(-exits);
        const f32 end = clamp(exit, distance, ray.length);

        // Take the points that fall in this cell. They count from where the ray enters it, to stay precise.
        const GridCell cell = place.cell(grid);
        const f32 greatest =
            min(grid.scale * cell.greatest, GREATEST_CELL_DEPTH / max(end - distance, LEAST_DIVISOR));
        const f32 depth = greatest * (end - distance);
        for (; depth_left < depth; depth_left += tracker.next_step()) {
            const f32 reached = distance + depth_left / greatest;
            if (tracker.collides(share_in_cell(grid, cell, ray.at(reached) - place.first_voxel()))) {
                return ray.t_entry + reached;
            }
        }
        depth_left -= depth;
        distance = end;

        const auto step = [](f32 along) { return along > 0.0f ? 1u : ~0u; };
        if (exit == exits.x) {
            place.x += step(inverse.x);
        } else if (exit == exits.y) {
            place.y += step(inverse.y);
        } else {
            place.z += step(inverse.z);
        }
    }
    return FAR;
}
