// The sums of a deep frame. A pixel has a fixed number of bins, which are ranges of depth in rising order and
// apart from each other. Each sums the light and the alpha that the camera sees within its range.
#pragma once
#include "film/film.h"

// The depth of the environment. No bin is nearer than the second, since a depth of zero marks an unused one.
constexpr f32 BACKGROUND_DEPTH = 1e10f;
constexpr f32 LEAST_DEPTH = 1e-10f;

struct DepthRange {
    f32 front;
    f32 back;
};

// How far a sum of this alpha is smeared, if it is taken to fill a range.
KERNEL_FN f32 smear(DepthRange range, f32 alpha) {
    return alpha * (1.0f - range.front / range.back);
}

// One pixel's bins. A plane has one bin's sum or, after all of those, two bins' ranges.
struct DeepPixel {
    FilmPixel pixel;

    KERNEL_FN Rgba& sum(u32 bin) const {
        return pixel.sum(SUM_DEEP, bin);
    }

    KERNEL_FN DepthRange& range(u32 bin) const {
        return reinterpret_cast<DepthRange*>(&pixel.sum(SUM_DEEP, pixel.job.deep_bins + bin / 2))[bin % 2];
    }

    // The bin for something with this alpha at a depth, which is made or widened if need be.
    KERNEL_FN u32 bin_at(f32 depth, f32 alpha) const {
        // Find the first bin that does not end before it.
        const u32 capacity = pixel.job.deep_bins;
        u32 place = 0;
        while (place < capacity && is_used(place) && range(place).back < depth) {
            ++place;
        }
        const bool has_next = place < capacity && is_used(place);
        if (has_next && range(place).front <= depth) {
            return place;
        }

        // A neighbour takes it, if that stays within the tolerance.
        const f32 widest = 1.0f + pixel.job.deep_tolerance;
        if (place > 0 && depth <= range(place - 1).front * widest) {
            return widen(place - 1, depth);
        }
        if (has_next && range(place).back <= depth * widest) {
            return widen(place, depth);
        }
        return is_used(capacity - 1) ? squeeze_in(place, depth, alpha) : insert(place, depth);
    }

private:
    KERNEL_FN bool is_used(u32 bin) const {
        return range(bin).back > 0.0f;
    }

    KERNEL_FN u32 widen(u32 bin, f32 depth) const {
        range(bin) = {min(range(bin).front, depth), max(range(bin).back, depth)};
        return bin;
    }

    KERNEL_FN void move(u32 from, u32 to) const {
        range(to) = range(from);
        sum(to) = sum(from);
    }

    // Starts a bin at a place. The last one must be unused.
    KERNEL_FN u32 insert(u32 place, f32 depth) const {
        for (u32 bin = pixel.job.deep_bins - 1; bin > place; --bin) {
            move(bin - 1, bin);
        }
        range(place) = {depth, depth};
        sum(place) = {};
        return place;
    }

    // How much more a bin would smear if it took in another range with this alpha.
    KERNEL_FN f32 added_smear(u32 bin, DepthRange other, f32 other_alpha) const {
        const DepthRange own = range(bin);
        const f32 alpha = sum(bin).alpha;
        const DepthRange both = {min(own.front, other.front), max(own.back, other.back)};
        return smear(both, alpha + other_alpha) - smear(own, alpha) - smear(other, other_alpha);
    }

    // Finds a bin once all are used, in the way that smears least: a neighbour is widened, or two bins merge.
    KERNEL_FN u32 squeeze_in(u32 place, f32 depth, f32 alpha) const {
        const u32 capacity = pixel.job.deep_bins;
        const auto widening = [&](u32 bin) {
            return bin < capacity ? added_smear(bin, {depth, depth}, alpha) : FAR;
        };
        const u32 neighbour = widening(place - 1) < widening(place) ? place - 1 : min(place, capacity - 1);

        // The two bins around the depth cannot make room for it.
        f32 least = widening(neighbour);
        u32 merged = NONE;
        for (u32 bin = 0; bin + 1 < capacity; ++bin) {
            const f32 added = added_smear(bin, range(bin + 1), sum(bin + 1).alpha);
            if (added < least && bin + 1 != place) {
                least = added;
                merged = bin;
            }
        }
        if (merged == NONE) {
            return widen(neighbour, depth);
        }

        range(merged).back = range(merged + 1).back;
        sum(merged) = sum(merged) + sum(merged + 1);
        for (u32 bin = merged + 1; bin + 1 < capacity; ++bin) {
            move(bin + 1, bin);
        }
        return insert(merged < place ? place - 1 : place, depth);
    }
};

KERNEL_FN bool is_deep(const FilmPixel& pixel) {
    return DEEP && pixel.has(SUM_DEEP);
}

NOINLINE_FN void add_to_bins(const SampleJob& job, u32 index, f32 depth, Rgba value) {
    if (!(max_component(value.rgb) > 0.0f || value.alpha > 0.0f)) {
        return;
    }
    // Light may come before the alpha of what gives it, and is then taken to be that of a whole sample.
    const DeepPixel deep = {{job, index}};
    const f32 alpha = value.alpha > 0.0f ? value.alpha : 1.0f;
    Rgba& sum = deep.sum(deep.bin_at(clamp(depth, LEAST_DEPTH, BACKGROUND_DEPTH), alpha));
    sum = sum + value;
}

// Adds what the camera sees at a depth, if the film is deep.
KERNEL_FN void add_deep(const FilmPixel& pixel, f32 depth, Rgba value) {
    if (is_deep(pixel)) {
        add_to_bins(pixel.job, pixel.index, depth, value);
    }
}
