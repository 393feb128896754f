//! Turns the bins of a deep film into samples.

use super::catchers::CaughtShadow;
use super::develop::Sums;
use crate::context::Warnings;
use crate::layout::SUM_DEEP;
use crate::output::{DeepRow, DeepSample};
use crate::scene::Settings;
use glam::Vec4;

/// A frame gets a notice if over this share of all that its pixels cover is in ranges wider than the tolerance.
const NOTICED_SHARE: f64 = 0.05;

/// Adds a pixel's samples to its row, from front to back.
fn add_pixel(sums: &Sums, pixel: usize, settings: &Settings, samples: &mut Vec<DeepSample>) {
    let first = samples.len();
    let bins = settings.deep_bins();
    for bin in 0..bins {
        let ranges = sums.at(SUM_DEEP, bins + bin / 2, pixel).to_array();
        let [front, back] = [0, 1].map(|end| ranges[bin as usize % 2 * 2 + end]);
        if back > 0.0 {
            samples.push(DeepSample {
                seen: sums.at(SUM_DEEP, bin, pixel) / sums.samples(pixel),
                front,
                back,
            });
        }
    }

    // Only now is it known how dark a catcher is. It joins a range that it lies in, or the last if there is no room.
    let Some(caught) = CaughtShadow::of(sums, pixel) else { return };
    let seen = caught.in_beauty(settings.transparent) / sums.samples(pixel);
    if seen == Vec4::ZERO {
        return;
    }
    let depth = caught.depth;
    let place = first + samples[first..].partition_point(|sample| sample.back < depth);
    let is_within = samples.get(place).is_some_and(|sample| sample.front <= depth);
    if is_within || samples.len() - first == bins as usize {
        let place = place.min(samples.len() - 1);
        let joined = &mut samples[place];
        *joined = DeepSample {
            seen: joined.seen + seen,
            front: joined.front.min(depth),
            back: joined.back.max(depth),
        };
    } else {
        samples.insert(place, DeepSample { seen, front: depth, back: depth });
    }
}

/// The rows of a band of a deep film, whose beauty must not have been resolved.
pub fn rows(sums: &Sums, settings: &Settings) -> Vec<DeepRow> {
    let width = settings.window().size.width as usize;
    let row_from = |first: usize| {
        let mut row = DeepRow::default();
        for pixel in first..first + width {
            add_pixel(sums, pixel, settings, &mut row.samples);
            row.ends.push(row.samples.len() as u32);
        }
        row.samples.shrink_to_fit();
        row
    };
    sums.pixels().step_by(width).map(row_from).collect()
}

/// Tells if the cap on samples, and not the tolerance, has decided how much of a frame was merged.
pub fn warn_of_wide_ranges(rows: &[DeepRow], settings: &Settings, warnings: &Warnings) {
    let samples = rows.iter().flat_map(|row| &row.samples);
    let alpha = |sample: &DeepSample| f64::from(sample.seen.w);
    let is_wide = |sample: &&DeepSample| sample.back > sample.front * (1.0 + settings.deep_tolerance);
    if samples.clone().filter(is_wide).map(alpha).sum::<f64>()
        > NOTICED_SHARE * samples.map(alpha).sum::<f64>()
    {
        warnings.warn(format!(
            "deep pixels have more depths than the {} of `deep_samples`, so some ranges are wider than `deep_tolerance`",
            settings.deep_bins()
        ));
    }
}
