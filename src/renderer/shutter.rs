//! Motion blur: the whole shot is posed again for each slice of the shutter. So paths curve as they
//! truly do, every instant is as watertight as a still frame, and no memory is spent.

use crate::scene::Settings;

/// Up to this many samples, each has a pose of its own. Beyond, they go in pairs.
const LONE_SAMPLES: u32 = 32;

/// The samples that share one instant of the shutter.
pub struct Slice {
    /// Its time in frames, from the frame's own time.
    pub offset: f64,
    /// How many samples have been taken when it ends.
    pub end: u32,
}

/// A frame's slices, which are evenly spaced.
///
/// They come in van der Corput's order, so that a pixel which stops early has seen the whole shutter.
pub fn slices(settings: &Settings) -> impl Iterator<Item = Slice> + use<> {
    let Settings { samples, shutter, shutter_centre, .. } = *settings;
    let samples_per_slice = if shutter == 0.0 { samples } else { samples.div_ceil(LONE_SAMPLES).min(2) };
    let count = samples.div_ceil(samples_per_slice);
    let places = count.next_power_of_two();
    let radical_inverse =
        move |index: u32| ((u64::from(index.reverse_bits()) * u64::from(places)) >> u32::BITS) as u32;
    let order = (0..places).map(radical_inverse).filter(move |&place| place < count);
    order.zip(1..).map(move |(place, slices_done)| Slice {
        offset: shutter_centre + shutter * ((f64::from(place) + 0.5) / f64::from(count) - 0.5),
        end: samples.min(slices_done * samples_per_slice),
    })
}
