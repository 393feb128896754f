// Where a ray has met a fibre.
#pragma once
#include "bsdf/hair.h"
#include "geom/surface_point.h"

// What hair's BSDF needs to know of a hit.
struct FibrePoint {
    // It is null unless the hit is on hair.
    const Hair* hair;
    Vec3 tangent;
    // How far from the axis the ray passes, from -1 to 1 along the y of `hair_basis`.
    f32 offset;
};

KERNEL_FN FibrePoint fibre_point(const SurfacePoint& point, const Material& material, Vec3 direction) {
    if (!point.is_curve() || !material.hair.is_used || point.curve.is_sphere) {
        return {};
    }
    const CurvePoint& curve = point.curve;
    const Basis basis = hair_basis(curve.tangent, -direction);
    if (curve.is_ribbon) {
        const bool runs_with_y = dot(cross(curve.normal, curve.tangent), basis.y) > 0.0f;
        return {&material.hair, curve.tangent,
                clamp(runs_with_y ? curve.across : -curve.across, -1.0f, 1.0f)};
    }
    const Vec3 normal = basis.to_local(curve.normal);
    const f32 offset = normal.y / max(sqrt(square(normal.x) + square(normal.y)), LEAST_DIVISOR);
    return {&material.hair, curve.tangent, clamp(offset, -1.0f, 1.0f)};
}
