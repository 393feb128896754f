// Models' colours are linear Rec.709. They are taken to the film's space after textures have multiplied them.
#pragma once
#include "util/features.h"

KERNEL_FN Vec3 to_film(const KernelScene& scene, Vec3 color) {
    return RICH ? scene.to_film[0] * color.x + scene.to_film[1] * color.y + scene.to_film[2] * color.z : color;
}

KERNEL_FN Vec3 to_albedo(const KernelScene& scene, Vec3 color) { return to_film(scene, lesser(color, splat(1.0f))); }
