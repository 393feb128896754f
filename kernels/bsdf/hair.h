// The BSDF of a fibre (Chiang, Bitterli, Tappan and Burley, "A Practical and Controllable Hair and Fur Model
// for Production Path Tracing", 2016).
//
// Light is reflected (R), passes through (TT), is reflected once inside (TRT), or more often. Each of those
// lobes is an attenuation, times a distribution along the fibre, times one around it. Both distributions are
// drawn exactly. Directions are local: z runs to the tip, and the viewer is in the plane of x and z.
#pragma once
#include "bsdf/layered.h"

// The darkest colour that is told apart from black.
constexpr f32 LEAST_HAIR_COLOR = 1e-30f;

// The angle of a point from the x axis, to 1e-5 (Abramowitz and Stegun, 4.4.47).
KERNEL_FN f32 fast_atan2(f32 y, f32 x) {
    const f32 slope = min(abs(x), abs(y)) / max(max(abs(x), abs(y)), LEAST_DIVISOR);
    const f32 s = square(slope);
    const f32 in_octant =
        slope * (0.9998660f + s * (-0.3302995f + s * (0.1801410f + s * (-0.0851330f + s * 0.0208351f))));
    const f32 in_quadrant = abs(y) > abs(x) ? 0.5f * PI - in_octant : in_octant;
    const f32 in_half = x < 0.0f ? PI - in_quadrant : in_quadrant;
    return y < 0.0f ? -in_half : in_half;
}

// The modified Bessel function I0(x), times exp(exponent). Either alone could overflow. (Abramowitz and
// Stegun, 9.8.1 and 9.8.2.)
KERNEL_FN f32 bessel_i0_times_exp(f32 x, f32 exponent) {
    constexpr f32 SPLIT = 3.75f;
    f32 factor;
    if (x < SPLIT) {
        const f32 t = square(x * (1.0f / SPLIT));
        const f32 tail = 0.2659732f + t * (0.0360768f + t * 0.0045813f);
        factor = 1.0f + t * (3.5156229f + t * (3.0899424f + t * (1.2067492f + t * tail)));
    } else {
        const f32 t = SPLIT / x;
        const f32 last = -0.02057706f + t * (0.02635537f + t * (-0.01647633f + t * 0.00392377f));
        const f32 tail = 0.00225319f + t * (-0.00157565f + t * (0.00916281f + t * last));
        factor = (0.39894228f + t * (0.01328592f + t * tail)) / sqrt(x);
        exponent += x;
    }
    // A CPU is slow to underflow.
    constexpr f32 LEAST_EXPONENT = -40.0f;
    return factor * exp(max(exponent, LEAST_EXPONENT));
}

// A direction's angle from the plane across the fibre, by its sine and its cosine.
struct Inclination {
    f32 sine, cosine;
};

// The viewer's inclination, as the cuticle's scales turn it for one lobe.
KERNEL_FN Inclination tilted(const HairLobe& lobe, Inclination view) {
    return {view.sine * lobe.tilt.x + view.cosine * lobe.tilt.y,
            abs(view.cosine * lobe.tilt.x - view.sine * lobe.tilt.y)};
}

// The distribution along the fibre (d'Eon et al., "An Energy-Conserving Hair Reflectance Model", 2011).
KERNEL_FN f32 longitudinal_pdf(const HairLobe& lobe, Inclination view, Inclination light) {
    const f32 exponent = -(1.0f + view.sine * light.sine) * lobe.concentration;
    return bessel_i0_times_exp(view.cosine * light.cosine * lobe.concentration, exponent) *
           lobe.longitudinal_norm;
}

// Draws the sine of an inclination from that: a point of a spherical Gaussian around the mirror direction.
KERNEL_FN f32 sample_longitudinal(const HairLobe& lobe, Inclination view, Vec2 u) {
    const f32 on_sphere = lobe.concentration / lobe.longitudinal_norm;
    const f32 one_minus_cosine = max(-log(max(1.0f - u.x * on_sphere, F32_STEP)), 0.0f) / lobe.concentration;
    const f32 sine = safe_sqrt(one_minus_cosine * (2.0f - one_minus_cosine));
    return clamp((one_minus_cosine - 1.0f) * view.sine + sine * cos_turns(u.y - 0.5f) * view.cosine, -1.0f,
                 1.0f);
}

// The distribution around the fibre: a logistic one, trimmed to half a turn either side of its centre.
KERNEL_FN f32 azimuthal_pdf(const HairLobe& lobe, f32 from_centre) {
    constexpr f32 GREATEST_EXPONENT = 30.0f;
    const f32 wrapped = from_centre - 2.0f * PI * floor(from_centre * (0.5f / PI) + 0.5f);
    const f32 falloff = exp(-min(abs(wrapped) * lobe.inverse_scale, GREATEST_EXPONENT));
    return falloff * lobe.inverse_scale / (square(1.0f + falloff) * lobe.within_turn);
}

// Draws an angle from that one's centre.
KERNEL_FN f32 sample_azimuthal(const HairLobe& lobe, f32 u) {
    const f32 below = clamp(0.5f + (u - 0.5f) * lobe.within_turn, F32_STEP, 1.0f - F32_STEP);
    return log(below / (1.0f - below)) / lobe.inverse_scale;
}

// The frame of a fibre that is seen from `wo`.
KERNEL_FN Basis hair_basis(Vec3 tangent, Vec3 wo) {
    Basis basis(tangent);
    basis.align_with(wo);
    return basis;
}

// The BSDF at one point of a fibre, as seen from one direction. It serves the integrator as `Bsdf` does.
struct HairBsdf {
    // The last lobe has no centre, and is even around the fibre.
    static constexpr u32 RESIDUAL = HAIR_LOBES - 1;

    const Hair& hair;
    Inclination view;
    // The azimuth of the R lobe's centre, and how much further each crossing of the fibre turns the next's.
    f32 reflected_azimuth;
    f32 azimuth_step;
    // The share of the light that each lobe has.
    Vec3 attenuations[HAIR_LOBES];
    // One over the sum of their averages, in proportion to which they are drawn.
    f32 inverse_total;

    // `color` is that of a mass of such fibres. `offset` is how far from the axis the ray passes, from -1 to
    // 1 along y.
    KERNEL_FN HairBsdf(const Hair& its_hair, Vec3 color, f32 ior, Vec3 wo, f32 offset)
        : hair(its_hair), view{wo.z, max(wo.x, 0.0f)} {
        // Follow the ray through the fibre's cross-section, where the index is Bravais's.
        const f32 cos_entry = safe_sqrt(1.0f - square(offset));
        const f32 axial_ior = safe_sqrt(square(ior) - square(view.sine));
        const f32 sin_refracted = offset * view.cosine / axial_ior;
        const f32 cos_refracted = safe_sqrt(1.0f - square(sin_refracted));
        reflected_azimuth = 2.0f * fast_atan2(offset, cos_entry);
        azimuth_step = PI - 2.0f * fast_atan2(sin_refracted, cos_refracted);

        // The absorption that gives a colour is the paper's equation 9.
        const f32 depth = 2.0f * cos_refracted * ior / axial_ior * hair.absorption_scale;
        const auto transmit = [&](f32 channel) {
            constexpr f32 GREATEST_DEPTH = 16.0f;
            return exp(-min(square(log(clamp(channel, LEAST_HAIR_COLOR, 1.0f))) * depth, GREATEST_DEPTH));
        };
        const Vec3 transmittance = {transmit(color.x), transmit(color.y), transmit(color.z)};

        // The last lobe is the sum of a geometric series.
        const f32 fresnel = min(fresnel_dielectric(view.cosine * cos_entry, ior), 1.0f - 16.0f * F32_STEP);
        const Vec3 per_bounce = transmittance * fresnel;
        const Vec3 through = transmittance * square(1.0f - fresnel);
        attenuations[0] = make_vec3(fresnel);
        attenuations[1] = through;
        attenuations[2] = through * per_bounce;
        attenuations[RESIDUAL] = attenuations[2] * per_bounce / (make_vec3(1.0f) - per_bounce);
        f32 total = LEAST_DIVISOR;
        for (u32 lobe = 0; lobe < HAIR_LOBES; ++lobe) {
            attenuations[lobe] = attenuations[lobe] * hair.lobes[lobe].tint;
            total += average(attenuations[lobe]);
        }
        inverse_total = 1.0f / total;
    }

    KERNEL_FN bool transmits() const {
        return true;
    }

    // None of it is diffuse, and it is the same on both sides of the surface.
    KERNEL_FN BsdfEval evaluate(Vec3 wi, bool = false) const {
        const Inclination light = {wi.z, sqrt(square(wi.x) + square(wi.y))};
        const f32 azimuth = fast_atan2(wi.y, wi.x);
        Vec3 value = make_vec3(0.0f);
        for (u32 index = 0; index < HAIR_LOBES; ++index) {
            const HairLobe& lobe = hair.lobes[index];
            const f32 around = index == RESIDUAL ? 0.5f / PI : azimuthal_pdf(lobe, azimuth - centre(index));
            value += attenuations[index] * (longitudinal_pdf(lobe, tilted(lobe, view), light) * around);
        }
        return {value, make_vec3(0.0f), average(value) * inverse_total};
    }

    // Draws `wi`. What is left of `u_lobe` once it has chosen the lobe draws the azimuth.
    KERNEL_FN u32 sample(f32 u_lobe, Vec2 u, Vec3& wi) const {
        u32 index = 0;
        f32 probability = average(attenuations[0]) * inverse_total;
        for (u32 next = 1; next < HAIR_LOBES; ++next) {
            if (index + 1 == next && u_lobe >= probability) {
                u_lobe -= probability;
                probability = average(attenuations[next]) * inverse_total;
                index = next;
            }
        }
        const f32 u_azimuth = min(u_lobe / max(probability, LEAST_DIVISOR), 1.0f);

        const HairLobe& lobe = hair.lobes[index];
        const f32 sine = sample_longitudinal(lobe, tilted(lobe, view), u);
        const f32 cosine = safe_sqrt(1.0f - square(sine));
        const f32 turns =
            index == RESIDUAL ? u_azimuth : (centre(index) + sample_azimuthal(lobe, u_azimuth)) * (0.5f / PI);
        // A GPU's sine is accurate only near zero.
        const f32 wrapped = turns - floor(turns + 0.5f);
        wi = {cosine * cos_turns(wrapped), cosine * sin_turns(wrapped), sine};
        return RAY_SPECULAR;
    }

private:
    KERNEL_FN f32 centre(u32 lobe) const {
        return reflected_azimuth + azimuth_step * f32(lobe);
    }
};
