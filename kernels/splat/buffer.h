// The splats that a tracer gathers along a ray of a render.
#pragma once
#include "geom/hit.h"
#include "splat/k_buffer.h"

// A `Hit` on a splat, as a k-buffer's entry.
struct SplatHit {
    f32 t, u, v;
    u32 tet;
    u32 fragment;
    // The copy in the high half, and the splat in the low.
    u64 id;

    KERNEL_FN Hit hit() const {
        return {t, u, v, u32(id >> 32), tet, fragment};
    }
};

// A k-buffer that holds each splat once. Where tets overlap a splat is met twice, perhaps once in each round.
struct SplatBuffer : KBuffer<SplatHit> {
    // The ids of the round before.
    u64 earlier_ids[K_BUFFER_SIZE];

    // Returns whether the hit is on a splat, whether or not there is room for it.
    KERNEL_FN bool add_if_splat(const KernelScene& scene, const Hit& hit) {
        const HitFragment fragment(scene, hit);
        if (!fragment.shape->splats.windows) {
            return false;
        }
        const u64 id = (u64(hit.copy) << 32) | fragment.fragment.source;
        bool is_new = true;
        for (u32 i = 0; i < count; ++i) {
            is_new &= entries[i].id != id;
        }
        for (u32 i = 0; i < K_BUFFER_SIZE && has_earlier_round(); ++i) {
            is_new &= earlier_ids[i] != id;
        }
        if (is_new) {
            insert({hit.t, hit.u, hit.v, hit.tet, hit.fragment, id});
        }
        return true;
    }

    KERNEL_FN f32 next_round() {
        for (u32 i = 0; i < K_BUFFER_SIZE; ++i) {
            earlier_ids[i] = entries[i].id;
        }
        return KBuffer::next_round();
    }

private:
    KERNEL_FN bool has_earlier_round() const {
        return boundary.t > -FAR;
    }
};
