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

// The colour in Rec.709 of a spectrum that is the cosine of the phase over a path this many micrometres long.
KERNEL_FN Vec3 color_of_fringes(f32 path) {
    // The eye's response is a sum of like Gaussians, in waves to the micrometre. Their weights are a least
    // squares fit to the CIE's 1931 observer, and make a flat spectrum white.
    constexpr f32 FIRST_FREQUENCY = 1.47f;
    constexpr f32 SPACING = 0.07f;
    constexpr f32 DEVIATION = 0.05f;
    constexpr Vec3 WEIGHTS[] = {
        {0.0099f, -0.0019f, 0.0013f},  {0.0947f, -0.0124f, -0.0005f}, {0.5518f, -0.0710f, -0.0053f},
        {0.5529f, 0.0385f, -0.0179f},  {0.1455f, 0.2704f, -0.0402f},  {-0.0426f, 0.3153f, -0.0354f},
        {-0.1659f, 0.3175f, -0.0351f}, {-0.1260f, 0.1597f, 0.0150f},  {-0.0495f, 0.0538f, 0.0484f},
        {-0.0386f, 0.0254f, 0.1623f},  {0.0089f, -0.0243f, 0.3103f},  {0.0209f, -0.0270f, 0.2679f},
        {0.0298f, -0.0352f, 0.2637f},  {0.0082f, -0.0088f, 0.0655f}};

    // Each cosine follows from the two before it, by Chebyshev's recurrence.
    const auto cosine_at = [&](f32 frequency) {
        const f32 turns = frequency * path;
        return cos_turns(turns - floor(turns + 0.5f));
    };
    const f32 step = 2.0f * cosine_at(SPACING);
    f32 before = cosine_at(FIRST_FREQUENCY - SPACING);
    f32 cosine = cosine_at(FIRST_FREQUENCY);
    Vec3 sum = make_vec3(0.0f);
    for (const Vec3& weight : WEIGHTS) {
        sum += weight * cosine;
        const f32 next = step * cosine - before;
        before = cosine;
        cosine = next;
    }
    return sum * exp(-0.5f * square(2.0f * PI * DEVIATION * path));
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

    Vec3 sum = s.mean + p.mean;
    Vec3 s_term = s.swing * s.ratio;
    Vec3 p_term = p.swing * p.ratio;
    for (u32 m = 1; m <= FILM_HARMONICS && max_component(abs(s_term) + abs(p_term)) > FAINTEST_HARMONIC;
         ++m) {
        const Vec3 fringes = transform_by_columns(film.to_color_space, color_of_fringes(f32(m) * path));
        sum += (s_term + p_term) * fringes;
        s_term = s_term * s.ratio;
        p_term = p_term * p.ratio;
    }
    return clamp01(sum * 0.5f);
}
