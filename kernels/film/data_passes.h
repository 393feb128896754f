// The passes that describe what the camera sees first: its albedo, its normal and its Cryptomatte ids.
#pragma once
#include "film/film.h"

// Counts a sample of an id in one `MATTE_` layer. An id that finds every slot taken is dropped. No id is
// zero.
KERNEL_FN void add_matte_id(const FilmPixel& pixel, u32 matte, u32 id) {
    for (u32 slot = 0; slot < MATTE_SLOTS; ++slot) {
        // A plane holds two slots, and a slot holds an id and its count.
        Rgba& plane = pixel.sum(SUM_MATTES, (matte * MATTE_SLOTS + slot) / 2);
        u32* entry = reinterpret_cast<u32*>(&plane) + slot % 2 * 2;
        if (entry[0] != 0 && entry[0] != id) {
            continue;
        }
        entry[0] = id;
        entry[1] += 1;
        return;
    }
}

KERNEL_FN void add_data_passes(const KernelScene& scene, const FilmPixel& pixel, u32 copy, u32 material,
                               Vec3 albedo, Vec3 normal) {
    pixel.add(SUM_ALBEDO, 0, min(albedo, make_vec3(1.0f)));
    pixel.add(SUM_NORMAL, 0, normal);
    if (pixel.has(SUM_MATTES)) {
        add_matte_id(pixel, MATTE_COPY, scene.copy_ids[2 * copy]);
        add_matte_id(pixel, MATTE_ASSET, scene.copy_ids[2 * copy + 1]);
        add_matte_id(pixel, MATTE_MATERIAL, scene.material_ids[material]);
    }
}
