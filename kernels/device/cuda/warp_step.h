// Advances the traversals of a warp's threads together.
//
// The threads want steps of different kinds, and a warp that took the kinds in turn would wait for memory
// once for each read of each kind. Here it waits about once.
#pragma once
#include "bvh/traversal.h"

// What a step of any kind starts from.
struct StepRecord {
    uint4 words[sizeof(BvhNode) / sizeof(uint4)];

    // Words that this kind of step lacks are read from the top BVH's root, which costs less than a branch.
    KERNEL_FN StepRecord(const KernelScene& scene, const Traversal& traversal, Step step) {
        const uint4* root = reinterpret_cast<const uint4*>(scene.top);
        const uint4* first = step == STEP_NONE ? root : traversal.record<uint4>(step);
        const uint4* second = step == STEP_TRIANGLE ? root : first;
        const uint4* rest = step == STEP_TET ? root : second;
        const uint4* last = step == STEP_COPY ? root : rest;
        words[0] = fetch(first);
        words[1] = fetch(second + 1);
        words[2] = fetch(rest + 2);
        words[3] = fetch(rest + 3);
        words[4] = fetch(last + 4);
    }

    template <class Record>
    KERNEL_FN Record as() const {
        Record record;
        memcpy(&record, words, sizeof(Record));
        return record;
    }
};

// The step that a thread takes in this round. Few threads want a copy or a tet at once, so those two kinds
// take turns, and twice as many threads share each. The step on a piece of a curve is as long, so it takes a
// turn too.
KERNEL_FN Step step_in_round(Step wanted, u32 round) {
    static_assert(STEP_COPY == 0 && STEP_TET == 1 && STEP_TRIANGLE == 2);
    if (CURVES) {
        return wanted == STEP_NODE || wanted == round % 3 ? wanted : STEP_NONE;
    }
    return wanted == round % 2 ? STEP_NONE : wanted;
}

// Takes a step on each thread that has one. `on_hit` is that of `Traversal::test_primitive`.
template <class OnHit>
KERNEL_FN void step_together(const KernelScene& scene, Traversal& traversal, u32 round, OnHit on_hit) {
    // All threads read their records at once.
    const Step step = step_in_round(traversal.next_step(), round);
    const StepRecord record(scene, traversal, step);
    reconverge();

    // The corners of tets and triangles are asked for now, and arrive while the nodes are opened.
    LeafItem item = {};
    if (step == STEP_TRIANGLE || step == STEP_TET) {
        item = traversal.take_item(scene, record.as<CageLeaf>());
    }
    reconverge();

    if (step == STEP_NODE) {
        traversal.open_node(record.as<BvhNode>());
    } else if (step == STEP_COPY) {
        traversal.enter_copy(scene, record.as<TopLeaf>());
    }
    reconverge();

    if (step == STEP_TET) {
        traversal.enter_tet(scene, item);
    } else if (step == STEP_TRIANGLE) {
        traversal.test_primitive(scene, item, on_hit);
    }
    reconverge();

    traversal.refill(scene);
}
