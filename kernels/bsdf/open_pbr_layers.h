// The parameters that OpenPBR has beyond glTF's. docs/materials.md gives their meanings.
#pragma once
#include "bsdf/thin_film.h"

// Their values at one point, with colours in the film's space.
struct OpenPbrLayers {
    // Whether the surface has them. All else is zero if it does not.
    bool is_used;
    bool is_thin_walled;
    f32 diffuse_roughness;
    // It tints a dielectric's reflection, and a metal's edge.
    Vec3 specular_color;
    f32 anisotropy;
    f32 coat_anisotropy;
    // The directions in which each is roughest.
    Vec3 tangent;
    Vec3 coat_tangent;
    // What light is multiplied by each time that it crosses the surface.
    Vec3 transmission_color;
    // The inverse of the Abbe number.
    f32 dispersion;
    f32 subsurface;
    Vec3 subsurface_color;
    Vec3 subsurface_radius;
    f32 subsurface_anisotropy;
    Vec3 coat_color;
    f32 coat_darkening;
    f32 fuzz;
    Vec3 fuzz_color;
    f32 fuzz_roughness;
    ThinFilm film;

    KERNEL_FN bool is_anisotropic() const {
        return anisotropy + coat_anisotropy > 0.0f;
    }
};
