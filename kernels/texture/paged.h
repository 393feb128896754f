// Filters paged images and UDIM sets, the same way on every target.
#pragma once
#include "texture/pages.h"

// Interpolation can leave a coordinate this far outside an image whose edge it lies on.
constexpr f32 IMAGE_EDGE_TOLERANCE = 1e-5f;

// The value of a finite half.
KERNEL_FN f32 half_to_float(u32 bits) {
    constexpr u32 SMALLEST_NORMAL = 0x400u;
    constexpr u32 EXPONENT_BIAS_DIFFERENCE = 127u - 15u;
    const u32 magnitude = bits & 0x7fffu;
    const f32 value = magnitude < SMALLEST_NORMAL
                          ? f32(magnitude) * 0x1p-24f
                          : uint_as_float((magnitude << 13) + (EXPONENT_BIAS_DIFFERENCE << 23));
    return bits & 0x8000u ? -value : value;
}

// Reads `COUNT` texels of one to four channels as RGBA, each by its page and its index there. `color` and
// `alpha` give the values of their samples.
template <class Sample, u32 COUNT, class Color, class Alpha>
KERNEL_FN void widen_texels(const char* const* pages, const u32* indices, u32 channels, Color color,
                            Alpha alpha, Rgba* texels) {
    const u32 step = channels > 2;
    for (u32 i = 0; i < COUNT; ++i) {
        const Sample* samples = reinterpret_cast<const Sample*>(pages[i]) + indices[i] * channels;
        texels[i].rgb = {color(samples[0]), color(samples[step]), color(samples[2 * step])};
        texels[i].alpha = channels % 2 == 0 ? alpha(samples[channels - 1]) : 1.0f;
    }
}

// The same for an image's own type of sample. It undoes no curve but that of sRGB bytes.
template <u32 COUNT>
KERNEL_FN void read_samples(const PagedImage& image, const char* const* pages, const u32* indices,
                            const f32* srgb_to_linear, Rgba* texels) {
    using u8 = unsigned char;
    const auto of_byte = [](u32 byte) { return f32(byte) / 255.0f; };
    const auto of_srgb_byte = [&](u32 byte) { return srgb_to_linear[byte]; };
    const auto of_short = [](u32 number) { return f32(number) / 65535.0f; };
    const auto of_half = [](u32 bits) { return half_to_float(bits); };
    const auto of_float = [](f32 value) { return value; };
    if (image.sample_type == SAMPLE_U8 && image.curve == CURVE_SRGB) {
        widen_texels<u8, COUNT>(pages, indices, image.channels, of_srgb_byte, of_byte, texels);
    } else if (image.sample_type == SAMPLE_U8) {
        widen_texels<u8, COUNT>(pages, indices, image.channels, of_byte, of_byte, texels);
    } else if (image.sample_type == SAMPLE_U16) {
        widen_texels<u16, COUNT>(pages, indices, image.channels, of_short, of_short, texels);
    } else if (image.sample_type == SAMPLE_F16) {
        widen_texels<u16, COUNT>(pages, indices, image.channels, of_half, of_half, texels);
    } else {
        widen_texels<f32, COUNT>(pages, indices, image.channels, of_float, of_float, texels);
    }
}

// Reads a lookup's texels, each by its page's number and its index there. Returns false if it cannot yet.
KERNEL_FN bool read_corners(const Paging& paging, const PagedImage& image, const u32 (&pages)[CORNERS],
                            const u32 (&indices)[CORNERS], const f32* srgb_to_linear,
                            const TextureAccess& access, Rgba (&texels)[CORNERS]) {
    // With no branches between them, a GPU reads all four entries at once, and then all four texels.
    u32 entries[CORNERS];
    const char* addresses[CORNERS];
    bool has_all = true;
    for (u32 corner = 0; corner < CORNERS; ++corner) {
        entries[corner] = load_published(paging.entries[pages[corner]]);
        addresses[corner] = page_address(paging, entries[corner]);
        has_all &= entries[corner] >= PAGE_FIRST_PLACE;
    }
    if (has_all) {
        read_samples<CORNERS>(image, addresses, indices, srgb_to_linear, texels);
        return true;
    }

#ifndef __CUDACC_RTC__
    if (loads_at_once(paging)) {
        // Loading one page may drop another, so each is read before the next is loaded.
        for (u32 corner = 0; corner < CORNERS; ++corner) {
            const char* address = load_page(paging, pages[corner]);
            if (!address) {
                return false;
            }
            read_samples<1>(image, &address, indices + corner, srgb_to_linear, texels + corner);
        }
        return true;
    }
#endif
    wait_for_pages(paging, pages, entries, access);
    return false;
}

// Undoes whatever curve `read_samples` has left.
KERNEL_FN Vec3 undo_curve(const PagedImage& image, Vec3 color) {
    if (image.curve == CURVE_GAMMA) {
        const auto decode = [&](f32 x) { return x > 0.0f ? pow(x, image.gamma) : x; };
        return {decode(color.x), decode(color.y), decode(color.z)};
    }
    if (image.curve == CURVE_SRGB && image.sample_type != SAMPLE_U8) {
        return {decode_srgb(color.x), decode_srgb(color.y), decode_srgb(color.z)};
    }
    return color;
}

// Filters one image, at coordinates from its top left that lie in [0, 1]. The result is in linear Rec.709.
KERNEL_FN Rgba filter_paged_image(const Paging& paging, const PagedImage& image, const Footprint& footprint,
                                  const u32* wrap, bool is_nearest, const f32* srgb_to_linear,
                                  const TextureAccess& access) {
    // Choose a level, and the four texels around the point. The nearest texel is the first of those.
    const f32 texels = footprint.width * image.density;
    const u32 number = texels > 1.0f ? u32(min(log2(texels) + footprint.dither, f32(image.levels - 1))) : 0;
    const PagedLevel level = fetch(paging.levels + image.first_level + number);
    const f32 x = footprint.uv.x * f32(level.width);
    const f32 y = footprint.uv.y * f32(level.height);
    const bool takes_one = is_nearest && number == 0;
    const int left = takes_one ? int(x) : int(x + 0.5f) - 1;
    const int top = takes_one ? int(y) : int(y + 0.5f) - 1;
    const f32 dx = takes_one ? 0.0f : x - 0.5f - f32(left);
    const f32 dy = takes_one ? 0.0f : y - 0.5f - f32(top);

    // Find each of those in its page.
    u32 pages[CORNERS];
    u32 indices[CORNERS];
    for (u32 corner = 0; corner < CORNERS; ++corner) {
        const u32 column = wrap_index(left + int(corner & 1), level.width, wrap[0]);
        const u32 row = wrap_index(top + int(corner >> 1), level.height, wrap[1]);
        const u32 page_column = column >> image.page_shift[0];
        const u32 page_row = row >> image.page_shift[1];
        const u32 page_left = page_column << image.page_shift[0];
        const u32 page_width = min(level.width - page_left, 1u << image.page_shift[0]);
        pages[corner] = level.first_page + page_row * level.page_columns + page_column;
        indices[corner] = (row - (page_row << image.page_shift[1])) * page_width + column - page_left;
    }
    Rgba corners[CORNERS];
    if (!read_corners(paging, image, pages, indices, srgb_to_linear, access, corners)) {
        return {};
    }

    // Blend them as light.
    Rgba sum = {};
    for (u32 corner = 0; corner < CORNERS; ++corner) {
        const f32 weight = (corner & 1 ? dx : 1.0f - dx) * (corner >> 1 ? dy : 1.0f - dy);
        sum = sum + Rgba{undo_curve(image, corners[corner].rgb), corners[corner].alpha} * weight;
    }
    if (image.is_weighted) {
        sum.rgb = sum.rgb / (max(sum.alpha, 0.0f) + 1.0f / f32(INVERSE_CLEAR_WEIGHT));
    }
    return {transform_by_columns(image.to_rec709, sum.rgb), image.channels % 2 == 0 ? sum.alpha : 1.0f};
}

// The image of the UDIM tile at a point, or `NONE`. `corner` becomes that tile's bottom left.
KERNEL_FN u32 udim_image(const Paging& paging, const PagedSet& set, Vec2 point, Vec2& corner) {
    corner = {floor(point.x), floor(point.y)};
    const bool is_inside =
        corner.x >= 0.0f && corner.x < f32(UDIM_COLUMNS) && corner.y >= 0.0f && corner.y < f32(set.rows);
    return is_inside ? paging.tiles[set.first_tile + u32(corner.y) * UDIM_COLUMNS + u32(corner.x)] : NONE;
}

// The same, but a point that is only just in a gap takes the tile beside it.
KERNEL_FN u32 nearest_udim_image(const Paging& paging, const PagedSet& set, Vec2 point, Vec2& corner) {
    u32 image = udim_image(paging, set, point, corner);
    for (u32 side = 0; side < 4 && image == NONE; ++side) {
        const Vec2 direction = {side & 1 ? 1.0f : -1.0f, side >> 1 ? 1.0f : -1.0f};
        image = udim_image(paging, set, point + direction * IMAGE_EDGE_TOLERANCE, corner);
    }
    return image;
}

// Filters a texture that has a set of paged images. `uv` is as in `Footprint`.
NOINLINE_FN Rgba filter_paged_texture(const Paging& paging, const Texture& texture, const f32* srgb_to_linear,
                                      Vec2 uv, f32 width, TextureAccess access) {
    const PagedSet& set = paging.sets[texture.paged_set];
    uv = texture.transform[0] * uv.x + texture.transform[1] * uv.y + texture.transform[2];
    u32 wrap[2] = {texture.wrap[0], texture.wrap[1]};
    u32 image = set.rows == 0 ? paging.tiles[set.first_tile] : NONE;
    if (set.rows > 0) {
        Vec2 corner;
        image = nearest_udim_image(paging, set, {uv.x, 1.0f - uv.y}, corner);
        if (image == NONE) {
            return {set.gap_color, set.gap_alpha};
        }
        uv = {uv.x - corner.x, uv.y + corner.y};
        wrap[0] = WRAP_CLAMP;
        wrap[1] = WRAP_CLAMP;
    }
    const Footprint footprint = {{wrap_coordinate(uv.x, wrap[0]), wrap_coordinate(uv.y, wrap[1])},
                                 width * texture.density * access.paged_widening(),
                                 access.dither};
    return filter_paged_image(paging, fetch(paging.images + image), footprint, wrap, texture.nearest,
                              srgb_to_linear, access);
}
