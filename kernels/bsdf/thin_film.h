// The colours of a film that is about as thick as a wavelength, as on a soap bubble.
//
// Airy's sum of the waves that bounce within it is a series of cosines of the light's frequency. Each is
// integrated against the eye's response in closed form, after Belcour and Barla, "A Practical Extension to
// Microfacet Theory for the Modeling of Varying Iridescence" (2017).
#pragma once
#include "bsdf/glass.h"
#include "util/affine.h"

// The series is cut off after this many terms, or once they are this faint.
constexpr u32 FILM_HARMONICS = 24;
constexpr f32 FAINTEST_HARMONIC = 1e-3f;

// A film on a surface, with air above it.
struct ThinFilm {
    // The share of the surface that it covers.
    f32 weight;
    // In micrometres.
    f32 thickness;
    f32 ior;
    // The matrix from Rec.709 to the picture's colour space, by its columns.
    const Vec3* to_color_space;
};

// The signed amplitudes that a surface in air reflects, for light that is polarised across the plane of
// incidence and within it.
struct Amplitudes {
    Vec3 perpendicular;
    Vec3 parallel;
};

// Those of a dielectric whose index is at least one.
KERNEL_FN Amplitudes dielectric_amplitudes(f32 cos_i, f32 eta) {
    const f32 cos_t = safe_sqrt(refracted_cosine2(cos_i, eta));
    return {make_vec3((cos_i - eta * cos_t) / (cos_i + eta * cos_t)),
            make_vec3((eta * cos_i - cos_t) / (eta * cos_i + cos_t))};
}

// The colour, in Rec.709 and up to a factor, of a spectrum that is the cosine of the phase over a path this
// many micrometres long. The CIE's curves are the paper's Gaussians, in waves to the micrometre.
KERNEL_FN Vec3 color_of_fringes(f32 path) {
    const auto lobe = [&](f32 area, f32 frequency, f32 variance) {
        const f32 turns = frequency * path;
        return area * cos_turns(turns - floor(turns + 0.5f)) * exp(-variance * square(2.0f * PI * path));
    };
    const f32 x = lobe(0.8466f, 1.6810f, 4.3278e-3f) + lobe(0.1539f, 2.2399f, 4.5282e-3f);
    const f32 y = lobe(1.0002f, 1.7953f, 9.3046e-3f);
    const f32 z = lobe(1.0011f, 2.2084f, 6.6121e-3f);
    const Vec3 xyz = {x, y, z};
    return {dot(xyz, {3.2410f, -1.5374f, -0.4986f}), dot(xyz, {-0.9692f, 1.8760f, 0.0416f}),
            dot(xyz, {0.0556f, -0.2040f, 1.0570f})};
}

// Airy's series for one polarisation: mean + swing * sum(ratio^m * cos(m * phase)).
struct AirySeries {
    Vec3 mean;
    Vec3 swing;
    Vec3 ratio;

    // The film's top reflects the amplitude `top`. Its bottom is such that with no thickness all is `bare`.
    KERNEL_FN AirySeries(f32 top, Vec3 bare) {
        const Vec3 one = make_vec3(1.0f);
        const Vec3 least = make_vec3(1e-6f);
        const Vec3 bottom = (bare - make_vec3(top)) / max(one - bare * top, least);
        const f32 passed = 1.0f - square(top);
        ratio = bottom * -top;
        const Vec3 returned = bottom * bottom * square(passed) / max(one - ratio * ratio, least);
        mean = make_vec3(square(top)) + returned;
        swing = (returned - make_vec3(passed)) * 2.0f;
    }
};

// What a surface reflects of unpolarised light where the film covers it.
NOINLINE_FN Vec3 thin_film_reflectance(ThinFilm film, f32 cosine, Amplitudes bare) {
    const Amplitudes top = dielectric_amplitudes(cosine, film.ior);
    const AirySeries s(top.perpendicular.x, bare.perpendicular);
    const AirySeries p(top.parallel.x, bare.parallel);
    const f32 path = 2.0f * film.thickness * film.ior * safe_sqrt(refracted_cosine2(cosine, film.ior));
    const Vec3 white = color_of_fringes(0.0f);

    Vec3 sum = s.mean + p.mean;
    Vec3 s_term = s.swing * s.ratio;
    Vec3 p_term = p.swing * p.ratio;
    for (u32 m = 1; m <= FILM_HARMONICS && max_component(abs(s_term) + abs(p_term)) > FAINTEST_HARMONIC;
         ++m) {
        const Vec3 fringes =
            transform_by_columns(film.to_color_space, color_of_fringes(f32(m) * path) / white);
        sum += (s_term + p_term) * fringes;
        s_term = s_term * s.ratio;
        p_term = p_term * p.ratio;
    }
    return clamp01(sum * 0.5f);
}
