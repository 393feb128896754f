//! What kernels need beside a binding's keys.

use super::pose::affine;
use crate::asset::{Binding, Rig};
use crate::cook::{Cage, tet_map};
use crate::layout::{Affine, KeySpan};
use glam::{DAffine3, DMat3, DVec3};
use rayon::prelude::*;

pub fn spans(binding: &Binding, rig: &Rig) -> Vec<KeySpan> {
    let spans = binding.spans.iter().zip(&rig.clips).map(|(span, clip)| KeySpan {
        frequency: if clip.duration > 0.0 { clip.duration.recip() } else { 0.0 },
        first: span.first,
        count: span.count,
        steps: span.steps,
        unused: 0,
    });
    spans.collect()
}

/// As `Shape::key_maps` describes.
pub fn maps(cage: &Cage) -> Vec<Affine> {
    let to_local: Vec<DMat3> = (0..cage.tets.len()).map(|tet| cage.rest_map(tet).matrix3.inverse()).collect();
    let of_key = |key: usize| {
        let posed: Vec<DVec3> = cage.binding.key(key).iter().map(|point| point.as_dvec3()).collect();
        let mut sums = vec![(DMat3::ZERO, 0.0); posed.len()];
        for (&tet, to_local) in cage.tets.iter().zip(&to_local) {
            let map = tet_map(&posed, tet).matrix3 * *to_local;
            for corner in tet {
                let (sum, count) = &mut sums[corner as usize];
                (*sum, *count) = (*sum + map, *count + 1.0);
            }
        }
        let mean = |((sum, count), point): ((DMat3, f64), DVec3)| {
            DAffine3::from_mat3_translation(sum / count.max(1.0), point)
        };
        sums.into_iter().zip(posed).map(mean).map(affine)
    };
    (0..cage.binding.key_count()).into_par_iter().flat_map_iter(of_key).collect()
}
