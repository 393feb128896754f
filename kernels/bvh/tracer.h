// The tracer of the `cpu` and `cuda` back ends. bvh/trace_state.h says what a tracer offers.
#pragma once
#include "bvh/traversal.h"
#include "splat/buffer.h"

// Runs each ray's `Traversal` from start to end, on the calling thread alone.
struct BvhTracer {
    const KernelScene& scene;

    KERNEL_FN Hit trace(const RayQuery& query) const {
        return traverse_surfaces(query).hit;
    }

    NOINLINE_FN Hit gather_splats(const RayQuery& query, SplatBuffer& splats) const {
        const auto on_hit = [&](Traversal& traversal, const Hit& hit, bool clockwise) {
            if (traversal.memory.has_alpha && splats.add_if_splat(scene, hit)) {
                traversal.shorten(splats.t_max());
            } else {
                traversal.report(scene, hit, clockwise);
            }
        };
        return traverse(query, on_hit).hit;
    }

    KERNEL_FN int winding(const Ray& ray) const {
        return traverse_surfaces({ray, TRACE_REFERENCE | TRACE_WINDING, 0}).winding;
    }

private:
    NOINLINE_FN TraceState traverse_surfaces(const RayQuery& query) const {
        return traverse(query, ReportHit{scene});
    }

    template <class OnHit>
    KERNEL_FN TraceState traverse(const RayQuery& query, OnHit on_hit) const {
        TraversalMemory memory;
        SpillStack spill_stack;
        Traversal traversal = {memory, spill_stack};
        for (traversal.start(scene, query); !traversal.is_done(); traversal.refill(scene)) {
            if (traversal.child.is_empty()) {
                continue;
            }
            if (traversal.child.is_node()) {
                traversal.open_node();
            } else if (traversal.level == STEP_TRIANGLE) {
                traversal.test_triangle(traversal.take_item(), on_hit);
            } else if (traversal.level == STEP_TET) {
                traversal.enter_tet(traversal.take_item());
            } else {
                traversal.enter_copy(scene);
            }
        }
        return memory.trace;
    }
};
