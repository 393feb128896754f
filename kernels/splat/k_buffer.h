// A k-buffer: the nearest few hits along a ray, in order. A ray that needs more goes on in another round.
#pragma once
#include "util/math.h"

constexpr u32 K_BUFFER_SIZE = 16;

// An entry has a `t`, and an `id` that settles ties, so that no round loses or repeats a hit at its boundary.
template <class Entry>
struct KBuffer {
    // Rounds overlap by this share of their distance, which covers its rounding.
    static constexpr f32 OVERLAP = 16.0f * F32_STEP;

    Entry entries[K_BUFFER_SIZE];
    // The farthest entry of the round before.
    Entry boundary;
    u32 count = 0;

    KERNEL_FN KBuffer() {
        boundary.t = -FAR;
        boundary.id = 0;
    }

    KERNEL_FN bool is_full() const {
        return count == K_BUFFER_SIZE;
    }

    // The distance from which no hit can enter.
    KERNEL_FN f32 t_max() const {
        return is_full() ? entries[K_BUFFER_SIZE - 1].t * (1.0f + OVERLAP) : FAR;
    }

    KERNEL_FN void insert(const Entry& entry) {
        if (!is_before(boundary, entry) || (is_full() && !is_before(entry, entries[K_BUFFER_SIZE - 1]))) {
            return;
        }
        u32 slot = is_full() ? K_BUFFER_SIZE - 1 : count++;
        for (; slot > 0 && is_before(entry, entries[slot - 1]); --slot) {
            entries[slot] = entries[slot - 1];
        }
        entries[slot] = entry;
    }

    // Empties a full buffer for the next round. Returns where the ray starts again.
    KERNEL_FN f32 next_round() {
        boundary = entries[K_BUFFER_SIZE - 1];
        count = 0;
        return boundary.t * (1.0f - OVERLAP);
    }

private:
    KERNEL_FN static bool is_before(const Entry& a, const Entry& b) {
        return a.t < b.t || (a.t == b.t && a.id < b.id);
    }
};
