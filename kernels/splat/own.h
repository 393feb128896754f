// Gathers splats with Tetrace's own traversal.
#pragma once
#include "splat/veil.h"
#include "bvh/walker.h"

struct OwnLayerQuery : OwnQuery {
    APART_FN Hit gather(const RayQuery& probe, Layers& layers) const {
        return walk_all(probe, [&](Walker& walker, const Hit& hit, bool clockwise) {
            if (walker.memory.has_alpha && layers.take(scene, hit)) walker.shorten(layers.reach());
            else walker.offer(scene, hit, clockwise);
        }).hit;
    }
};
