// Tells whether a hit is in a clear or an opaque part of an alpha map, with no posed tet. Only hits along the
// outline read the map itself. src/compile/cutout.rs makes the tables.
#pragma once
#include "geom/hit.h"
#include "util/texture.h"

// The `CELL_` kind at a point of a mixed cell. It stays mixed if the material is blended.
KERNEL_FN u32 cell_on_outline(const KernelScene& scene, const Material& material, Vec2 in_cells) {
    if (material.alpha_mode != ALPHA_MASK) {
        return CELL_MIXED;
    }
    const Texture& map = scene.textures[material.maps[MAP_BASE_COLOR]];
    const auto alpha_of = [&](int x, int y) {
        const u32 row = wrap_index(y, map.height, map.wrap[1]);
        const u32 texel = fetch(map.texels + (row * map.width + wrap_index(x, map.width, map.wrap[0])));
        return f32(byte_of(texel, 3)) / 255.0f;
    };
    const f32 x = min(max(in_cells.x - 0.5f, 0.0f), f32(map.width));
    const f32 y = min(max(in_cells.y - 0.5f, 0.0f), f32(map.height));
    const f32 alpha = map.nearest ? alpha_of(int(x), int(y)) : bilinear(x, y, alpha_of);
    return material.alpha * alpha >= material.alpha_cutoff ? CELL_OPAQUE : CELL_CLEAR;
}

// The `CELL_` kind at a hit. `first_cutout` is that of its μMesh, which must have alpha.
KERNEL_FN u32 cutout_cell(const KernelScene& scene, const Shape& shape, u32 first_cutout, const Hit& hit) {
    const MicroMeshSet& set = hit.fragment & FRAGMENT_WORLD ? shape.world : shape.instanced;
    const FragmentCutout* cutouts = fetch(&set.cutouts);
    if (!cutouts || names_curve(hit.fragment)) {
        return CELL_MIXED;
    }
    const FragmentCutout fragment = fetch(cutouts + first_cutout + (hit.fragment & ~FRAGMENT_WORLD));
    if (fragment.material == NONE) {
        return fragment.cell;
    }

    const Cutout map = fetch(scene.cutouts + fragment.material);
    const Vec2 at = fragment.corner + fragment.edges[0] * hit.u + fragment.edges[1] * hit.v;
    const u32 column = u32(min(max(at.x, 0.0f), f32(map.columns - 1)));
    const u32 row = u32(min(max(at.y, 0.0f), f32(map.rows - 1)));
    const u32 cell = row * map.columns + column;
    const u32 word = fetch(map.cells + cell / CELLS_PER_WORD);
    const u32 kind = (word >> (cell % CELLS_PER_WORD * CELL_BITS)) & ((1u << CELL_BITS) - 1);
    return kind == CELL_MIXED ? cell_on_outline(scene, scene.materials[fragment.material], at) : kind;
}

// The same, for a caller that does not have the hit's μMesh at hand.
KERNEL_FN u32 cutout_cell(const KernelScene& scene, const Hit& hit) {
    const Shape& shape = copy_shape(scene, hit.copy);
    const MicroMeshSet& set = hit.fragment & FRAGMENT_WORLD ? shape.world : shape.instanced;
    return cutout_cell(scene, shape,
                       hit.tet == NONE || names_curve(hit.fragment) ? 0 : set.meshes[hit.tet].first_cutout,
                       hit);
}
