// Walks a four-wide BVH from near to far, never culling a box that the line touches.
#pragma once
#include "layout.h"

// The part of `origin + s * direction` between `near` and `far`, thickened by `pad`.
struct BoxProbe {
    f32 entry_origin[3], exit_origin[3], entry_scale[3], exit_scale[3];
    // Offsets into BvhNode::planes.
    int entry_plane[3], exit_plane[3];
    f32 near, far;

    KERNEL_FN BoxProbe(Vec3 origin, Vec3 direction, f32 pad, f32 from, f32 to) : near(from), far(to) {
        set_axis(0, origin.x, direction.x, pad);
        set_axis(1, origin.y, direction.y, pad);
        set_axis(2, origin.z, direction.z, pad);
    }

    KERNEL_FN void set_axis(int axis, f32 origin, f32 direction, f32 pad) {
        const bool backwards = direction < 0.0f;
        const f32 sign = backwards ? -1.0f : 1.0f;
        const f32 scale = sign / greater(absolute(direction), 1e-20f);
        entry_origin[axis] = origin + sign * pad;
        exit_origin[axis] = origin - sign * pad;
        // Ize, "Robust BVH Ray Traversal" (JCGT 2013), widened for the rounding of ray space.
        entry_scale[axis] = scale * (1.0f - 8.0f * STEP);
        exit_scale[axis] = scale * (1.0f + 8.0f * STEP);
        entry_plane[axis] = 4 * axis + (backwards ? 12 : 0);
        exit_plane[axis] = 4 * axis + (backwards ? 0 : 12);
    }

#ifdef __CUDACC_RTC__
    // Sets each child's entry distance, or FAR if it is missed.
    KERNEL_FN void test(const BvhNode& node, f32 (&entries)[4]) const {
        f32 exits[4];
        for (int i = 0; i < 4; ++i) entries[i] = near, exits[i] = far;
        for (int axis = 0; axis < 3; ++axis) {
            const float4 in = __ldg(reinterpret_cast<const float4*>(node.planes + entry_plane[axis]));
            const float4 out = __ldg(reinterpret_cast<const float4*>(node.planes + exit_plane[axis]));
            const f32 ins[4] = {in.x, in.y, in.z, in.w}, outs[4] = {out.x, out.y, out.z, out.w};
            for (int i = 0; i < 4; ++i) {
                entries[i] = greater(entries[i], (ins[i] - entry_origin[axis]) * entry_scale[axis]);
                exits[i] = lesser(exits[i], (outs[i] - exit_origin[axis]) * exit_scale[axis]);
            }
        }
        for (int i = 0; i < 4; ++i) entries[i] = entries[i] <= exits[i] ? entries[i] : FAR;
    }
#else
    KERNEL_FN void test(const BvhNode& node, f32 (&entries)[4]) const {
        using Lanes = f32 __attribute__((vector_size(16), aligned(4), may_alias));
        Lanes entry = Lanes{} + near, exit = Lanes{} + far;
        for (int axis = 0; axis < 3; ++axis) {
            const Lanes in = (*reinterpret_cast<const Lanes*>(node.planes + entry_plane[axis]) - entry_origin[axis]) * entry_scale[axis];
            const Lanes out = (*reinterpret_cast<const Lanes*>(node.planes + exit_plane[axis]) - exit_origin[axis]) * exit_scale[axis];
            entry = entry > in ? entry : in;
            exit = exit < out ? exit : out;
        }
        *reinterpret_cast<Lanes*>(entries) = entry <= exit ? entry : Lanes{} + FAR;
    }
#endif
};

// Calls `leaf(first, count)`, which may lower `probe.far`, until it returns true.
template <u32 DEPTH, class Leaf> KERNEL_FN bool walk(const BvhNode* nodes, BoxProbe& probe, Leaf leaf) {
    struct Pending {
        f32 entry;
        // A node's index times four, plus one of its children.
        u32 slot;
    };
    Pending stack[3 * DEPTH + 1];
    u32 size = 0, node = 0;
    for (;;) {
        f32 entries[4];
        probe.test(nodes[node], entries);
        Pending nearest = {FAR, 0};
        const u32 floor = size;
        for (u32 i = 0; i < 4; ++i) {
            if (entries[i] == FAR) continue;
            Pending later = {entries[i], node * 4 + i};
            if (later.entry < nearest.entry) {
                const Pending displaced = nearest;
                nearest = later;
                later = displaced;
                if (later.entry == FAR) continue;
            }
            u32 place = size++;
            for (; place > floor && stack[place - 1].entry < later.entry; --place) stack[place] = stack[place - 1];
            stack[place] = later;
        }
        for (;;) {
            if (nearest.entry != FAR && nearest.entry <= probe.far) {
                const BvhNode& parent = nodes[nearest.slot / 4];
                const u32 count = parent.count[nearest.slot % 4];
                node = parent.child[nearest.slot % 4];
                if (count == 0) break;
                if (leaf(node, count)) return true;
            }
            if (size == 0) return false;
            nearest = stack[--size];
        }
    }
}
