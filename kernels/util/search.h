// Binary search.
#pragma once
#include "util/platform.h"

// The first index in [first, end) that `is_before` rejects, or `end`. It must accept none after that.
template <class Index, class Predicate>
KERNEL_FN Index partition_point(Index first, Index end, Predicate is_before) {
    while (first < end) {
        const Index middle = first + (end - first) / 2;
        if (is_before(middle)) {
            first = middle + 1;
        } else {
            end = middle;
        }
    }
    return first;
}
