// The tracer of the `cpu` and `cuda` back ends. bvh/trace_state.h says what a tracer offers.
#pragma once
#include "bvh/traversal.h"
#include "splat/buffer.h"

// Runs each ray's `Traversal` from start to end, on the calling thread alone.
struct BvhTracer {
    const KernelScene& scene;

    NOINLINE_FN Hit trace(const RayQuery& query) const {
        Hit nearest = no_hit();
        traverse(query, [&](Traversal& traversal, const Hit& hit, bool) {
            if (traversal.report(scene, hit)) {
                nearest = hit;
            }
        });
        return nearest;
    }

    NOINLINE_FN Hit gather_splats(const RayQuery& query, SplatBuffer& splats) const {
        Hit nearest = no_hit();
        traverse(query, [&](Traversal& traversal, const Hit& hit, bool) {
            if (traversal.memory.first_cutout != NONE && splats.add_if_splat(scene, hit)) {
                traversal.shorten(splats.t_max());
            } else if (traversal.report(scene, hit)) {
                nearest = hit;
            }
        });
        return nearest;
    }

    NOINLINE_FN int winding(const Ray& ray) const {
        int sum = 0;
        traverse({ray, TRACE_REFERENCE, 0},
                 [&](Traversal&, const Hit&, bool clockwise) { sum += clockwise ? 1 : -1; });
        return sum;
    }

private:
    KERNEL_FN LeafItem take_item(Traversal& traversal, Step step) const {
        return traversal.take_item(scene, *traversal.record<CageLeaf>(step));
    }

    // Calls `on_crossing(traversal, hit, clockwise)` for each fragment that the ray crosses.
    template <class OnCrossing>
    KERNEL_FN void traverse(const RayQuery& query, OnCrossing on_crossing) const {
        TraversalMemory memory;
        SpillStack spill_stack;
        Traversal traversal = {memory, spill_stack};
        const auto on_hit = [&](const Hit& hit, bool clockwise) { on_crossing(traversal, hit, clockwise); };
        for (traversal.start(scene, query); !traversal.is_done(); traversal.refill(scene)) {
            if (traversal.child.is_empty()) {
                continue;
            }
            if (traversal.child.is_node()) {
                traversal.open_node(fetch(traversal.record<BvhNode>(STEP_NODE)));
            } else if (traversal.level == STEP_TRIANGLE) {
                traversal.test_primitive(scene, take_item(traversal, STEP_TRIANGLE), on_hit);
            } else if (traversal.level == STEP_TET) {
                traversal.enter_tet(scene, take_item(traversal, STEP_TET));
            } else {
                traversal.enter_copy(scene, fetch(traversal.record<TopLeaf>(STEP_COPY)));
            }
        }
    }
};
