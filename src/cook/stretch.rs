//! The principal stretches of a linear map, and the nearest map whose stretches are within a limit.

use glam::{DMat3, DVec3};

/// The number of times that Jacobi's method visits each pair of directions.
const JACOBI_SWEEPS: usize = 4;
/// Two images count as perpendicular if their dot product is this small beside their squared lengths.
const ORTHOGONALITY_TOLERANCE: f64 = 1e-9;

/// The matrix that takes the unit vector `from` to `to`, and all that is perpendicular to `from` to zero.
pub fn outer_product(to: DVec3, from: DVec3) -> DMat3 {
    DMat3::from_cols(to * from.x, to * from.y, to * from.z)
}

/// A unit direction, and the vector that a map takes it to.
#[derive(Clone, Copy)]
struct MappedAxis {
    direction: DVec3,
    image: DVec3,
}

/// Rotates two axes in their plane until their images are perpendicular: a one-sided Jacobi rotation.
fn orthogonalise(a: MappedAxis, b: MappedAxis) -> [MappedAxis; 2] {
    let (a_squared, b_squared) = (a.image.length_squared(), b.image.length_squared());
    let difference = b_squared - a_squared;
    let twice_dot = 2.0 * a.image.dot(b.image);
    if twice_dot.abs() > ORTHOGONALITY_TOLERANCE * (a_squared + b_squared) {
        let hypotenuse = (difference * difference + twice_dot * twice_dot).sqrt();
        let tan = twice_dot * difference.signum() / (difference.abs() + hypotenuse);
        let cos = (1.0 + tan * tan).sqrt().recip();
        [
            MappedAxis {
                direction: (a.direction - b.direction * tan) * cos,
                image: (a.image - b.image * tan) * cos,
            },
            MappedAxis {
                direction: (b.direction + a.direction * tan) * cos,
                image: (b.image + a.image * tan) * cos,
            },
        ]
    } else {
        [a, b]
    }
}

/// A right-handed frame whose axes the map keeps at right angles, from the most stretched to the least.
fn principal_axes(map: DMat3) -> [MappedAxis; 3] {
    let mapped = |direction: DVec3| MappedAxis { direction, image: map * direction };
    let mut axes = DVec3::AXES.map(mapped);
    for _ in 0..JACOBI_SWEEPS {
        for [i, j] in [[0, 1], [0, 2], [1, 2]] {
            [axes[i], axes[j]] = orthogonalise(axes[i], axes[j]);
        }
    }
    axes.sort_by(|a, b| b.image.length_squared().total_cmp(&a.image.length_squared()));
    axes[2] = mapped(axes[0].direction.cross(axes[1].direction));
    axes
}

/// One term of a singular value decomposition: the map takes the unit vector `from` to `factor` times `to`.
struct Stretch {
    factor: f64,
    from: DVec3,
    to: DVec3,
}

/// The map's principal stretches, from the greatest to the least. The least is negative if the map inverts.
fn principal_stretches(map: DMat3) -> [Stretch; 3] {
    let axes = principal_axes(map);
    let first = axes[0].image.normalize_or(axes[0].direction);
    let second = axes[1].image.reject_from_normalized(first).try_normalize();
    let second = second.unwrap_or_else(|| first.any_orthonormal_vector());
    let frame = [first, second, first.cross(second)];
    std::array::from_fn(|k| Stretch {
        factor: axes[k].image.dot(frame[k]),
        from: axes[k].direction,
        to: frame[k],
    })
}

/// The nearest map that changes no length by more than a factor of 1 + `limit`, or `None` if this one does not.
pub fn clamp_stretch(map: DMat3, limit: f64) -> Option<DMat3> {
    let max_stretch = 1.0 + limit;
    let min_stretch = max_stretch.recip();

    // The norm of the strain tensor bounds every stretch, which spares most maps the decomposition.
    let strain = map.transpose() * map - DMat3::IDENTITY;
    let strain_norm = strain.to_cols_array().iter().map(|x| x * x).sum::<f64>().sqrt();
    if strain_norm < 1.0 - 1.0 / (max_stretch * max_stretch) && map.determinant() > 0.0 {
        return None;
    }

    let stretches = principal_stretches(map);
    let is_past_limit = stretches[0].factor > max_stretch || stretches[2].factor < min_stretch;
    let clamped_term = |stretch: &Stretch| {
        outer_product(stretch.to * stretch.factor.clamp(min_stretch, max_stretch), stretch.from)
    };
    is_past_limit.then(|| stretches.iter().map(clamped_term).sum())
}
