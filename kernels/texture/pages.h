// Finds the pages of paged images, and asks for those that the device lacks. src/device/paging has the other
// half.
#pragma once
#include "texture/access.h"
#include "util/atomic.h"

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

// A page's texels, or null if the ray must wait for them. On the CPU they last only until the next call.
KERNEL_FN const char* find_page(const Paging& paging, u32 page, const TextureAccess& access) {
    u32 entry = load_published(paging.entries[page]);
#ifndef __CUDACC_RTC__
    if (entry < PAGE_FIRST_PLACE && !paging.requests && paging.load) {
        entry = reinterpret_cast<u32 (*)(u64, u32)>(paging.load)(paging.loader, page);
        return entry < PAGE_FIRST_PLACE ? nullptr : page_address(paging, entry);
    }
#endif
    if (entry >= PAGE_FIRST_PLACE) {
        return page_address(paging, entry);
    }
    if (!access.lacks_tiles || !paging.requests) {
        raise_flag(paging.entries[PAGE_FAULT]);
        return nullptr;
    }
    *access.lacks_tiles = true;
    if (entry == PAGE_ABSENT) {
        request_page(paging, page, access.dither);
    }
    return nullptr;
}

// Writes one of a job's entries. The first thread also empties the list of requests, which the host has read.
KERNEL_FN void update_page(const Paging& paging, const PageJob& job, u32 index) {
    paging.entries[job.updates[index].page] = job.updates[index].entry;
    if (index == 0 && paging.requests) {
        *paging.request_count = 0;
    }
}
