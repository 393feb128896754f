// Links: the sets of copies and volumes that a light shines on, or that cast its shadows. Things that are in
// just the same links share a class.
#pragma once
#include "util/features.h"

KERNEL_FN bool is_in_link(const KernelScene& scene, u32 link, u32 link_class) {
    return !LUX || link == NO_LINK ||
           (scene.link_classes[link_class].words[link / 32] >> (link % 32) & 1u) != 0;
}

// Whether the copy with this number is in a link, which must not be `NO_LINK`.
KERNEL_FN bool is_copy_in_link(const KernelScene& scene, u32 link, u32 copy) {
    return is_in_link(scene, link, scene.copy_link_classes[copy]);
}
