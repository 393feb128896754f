// How a GPU's warps are laid over a picture: each takes a small tile, so that its rays stay together.
#pragma once
#include "layout.h"

constexpr u32 WARP_THREADS = 32;
static_assert(WARP_TILE_WIDTH * WARP_TILE_HEIGHT == WARP_THREADS);

// The place of a thread's pixel, and the first row of its warp's tile.
struct TiledPixel {
    u32 x, y;
    u32 tile_top;
};

// The pixel of thread `index`, in a picture that is `width` pixels wide. It may lie beyond the picture.
KERNEL_FN TiledPixel tiled_pixel(u32 index, u32 width) {
    const u32 columns = (width + (WARP_TILE_WIDTH - 1)) / WARP_TILE_WIDTH;
    const u32 tile = index / WARP_THREADS;
    const u32 x = tile % columns * WARP_TILE_WIDTH + index % WARP_TILE_WIDTH;
    const u32 top = tile / columns * WARP_TILE_HEIGHT;
    return {x, top + index / WARP_TILE_WIDTH % WARP_TILE_HEIGHT, top};
}
