// A k-buffer: the nearest few hits along a ray, in order. A ray that needs more goes on in another round.
#pragma once
#include "util/vector.h"

constexpr u32 NEAREST = 16;

// An entry has a `t` and an `id`, which settles ties, so that no round loses or repeats a hit at its boundary.
template <class Entry> struct Nearest {
    Entry at[NEAREST];
    // The farthest of the round before.
    Entry done;
    u32 count = 0;

    KERNEL_FN Nearest() { done.t = -FAR, done.id = 0; }
    KERNEL_FN static bool before(const Entry& a, const Entry& b) { return a.t < b.t || (a.t == b.t && a.id < b.id); }
    KERNEL_FN bool is_full() const { return count == NEAREST; }

    // Nothing from here on can enter.
    KERNEL_FN f32 reach() const { return is_full() ? at[NEAREST - 1].t * (1.0f + 16.0f * STEP) : FAR; }

    KERNEL_FN void add(const Entry& entry) {
        if (!before(done, entry) || (is_full() && !before(entry, at[NEAREST - 1]))) return;
        u32 place = is_full() ? NEAREST - 1 : count++;
        for (; place > 0 && before(entry, at[place - 1]); --place) at[place] = at[place - 1];
        at[place] = entry;
    }

    // It must be full. Returns where the ray starts again.
    KERNEL_FN f32 next_round() {
        done = at[NEAREST - 1], count = 0;
        return done.t * (1.0f - 16.0f * STEP);
    }
};
