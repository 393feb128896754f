// Finds the pages of paged images, and asks for those that the device lacks. src/device/paging has the other
// half.
#pragma once
#include "texture/access.h"
#include "util/atomic.h"

// The texels that one lookup blends.
constexpr u32 CORNERS = 4;

KERNEL_FN const char* page_address(const Paging& paging, u32 entry) {
    return reinterpret_cast<const char*>(paging.pool) + u64(entry - PAGE_FIRST_PLACE) * PAGE_ALIGNMENT;
}

// Puts a page on the host's list, unless it is on one already or this path is not among those that may ask.
KERNEL_FN void request_page(const Paging& paging, u32 page, f32 dither) {
    const f32 offset = dither - paging.asking_start;
    if (offset - floor(offset) > paging.asking_share ||
        !replace_if_equal(paging.entries[page], PAGE_ABSENT, PAGE_REQUESTED)) {
        return;
    }
    const u32 place = take_ticket(*paging.request_count);
    if (place < MAX_PAGE_REQUESTS) {
        paging.requests[place] = page;
    } else {
        replace_if_equal(paging.entries[page], PAGE_REQUESTED, PAGE_ABSENT);
    }
}

// Has the ray wait for those of a lookup's pages that the device lacks. `entries` are theirs.
KERNEL_FN void wait_for_pages(const Paging& paging, const u32 (&pages)[CORNERS],
                              const u32 (&entries)[CORNERS], const TextureAccess& access) {
    if (!access.lacks_tiles || !paging.requests) {
        raise_flag(paging.entries[PAGE_FAULT]);
        return;
    }
    *access.lacks_tiles = true;
    for (u32 corner = 0; corner < CORNERS; ++corner) {
        if (entries[corner] == PAGE_ABSENT) {
            request_page(paging, pages[corner], access.dither);
        }
    }
}

#ifndef __CUDACC_RTC__

// Whether a lookup loads the pages that it lacks there and then.
KERNEL_FN bool loads_at_once(const Paging& paging) {
    return paging.load && !paging.requests;
}

// A page's texels, which last only until the next call, or null if it cannot be loaded.
KERNEL_FN const char* load_page(const Paging& paging, u32 page) {
    u32 entry = load_published(paging.entries[page]);
    if (entry < PAGE_FIRST_PLACE) {
        entry = reinterpret_cast<u32 (*)(u64, u32)>(paging.load)(paging.loader, page);
    }
    return entry < PAGE_FIRST_PLACE ? nullptr : page_address(paging, entry);
}

#endif

// Writes one of a job's entries. The first thread also empties the list of requests, which the host has read.
KERNEL_FN void update_page(const Paging& paging, const PageJob& job, u32 index) {
    paging.entries[job.updates[index].page] = job.updates[index].entry;
    if (index == 0 && paging.requests) {
        *paging.request_count = 0;
    }
}
