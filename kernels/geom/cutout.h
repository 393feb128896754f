// Tells whether a hit is in a clear or an opaque part of an alpha map, with no posed tet and no filtering.
// Only hits along the outline need the whole alpha test. src/compile/cutout.rs makes the tables.
#pragma once
#include "geom/hit.h"

// The `CELL_` kind at a hit. `first_cutout` is that of its μMesh, which must have alpha.
KERNEL_FN u32 cutout_cell(const KernelScene& scene, const Shape& shape, u32 first_cutout, const Hit& hit) {
    const MicroMeshSet& set = hit.fragment & FRAGMENT_WORLD ? shape.world : shape.instanced;
    const FragmentCutout* cutouts = fetch(&set.cutouts);
    if (!cutouts) {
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
    return (word >> (cell % CELLS_PER_WORD * CELL_BITS)) & ((1u << CELL_BITS) - 1);
}

// The same, for a caller that does not have the hit's μMesh at hand.
KERNEL_FN u32 cutout_cell(const KernelScene& scene, const Hit& hit) {
    const Shape& shape = copy_shape(scene, hit.copy);
    const MicroMeshSet& set = hit.fragment & FRAGMENT_WORLD ? shape.world : shape.instanced;
    return cutout_cell(scene, shape, hit.tet == NONE ? 0 : set.meshes[hit.tet].first_cutout, hit);
}
