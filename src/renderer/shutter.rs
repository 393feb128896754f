//! Motion blur: the whole shot is posed again for each slice of the shutter. So paths curve as they
//! truly do, every instant is as watertight as a still frame, and no memory is spent.

use crate::scene::Settings;

/// Up to this many samples, each has a pose of its own. Beyond, they go in pairs.
const LONE_SAMPLES: u32 = 32;

pub struct Slice {
    /// In frames, from the frame's own time.
    pub offset: f64,
    /// The samples that have been taken when it ends.
    pub end: u32,
}

/// Evenly spaced, and in van der Corput's order, so that a pixel which stops early has seen the whole shutter.
pub fn slices(settings: &Settings) -> impl Iterator<Item = Slice> + use<> {
    let Settings { samples, shutter, .. } = *settings;
    let each = if shutter == 0.0 { samples } else { samples.div_ceil(LONE_SAMPLES).min(2) };
    let count = samples.div_ceil(each);
    let places = count.next_power_of_two();
    let order = (0..places).map(move |i| ((u64::from(i.reverse_bits()) * u64::from(places)) >> 32) as u32);
    order.filter(move |&place| place < count).zip(1..).map(move |(place, done)| Slice {
        offset: shutter * ((f64::from(place) + 0.5) / f64::from(count) - 0.5),
        end: samples.min(done * each),
    })
}
