//! What the view's threads share: the status, the best plate so far, and the picture that was painted from that.
//!
//! Each is replaced by the next, so a slow painter or a slow tunnel skips pictures and never falls behind.

use super::protocol::{Caption, Display, Status};
use crate::output::FrameImage;
use crate::scene::Settings;
use image::RgbImage;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

/// A picture as it was rendered, before any display.
pub struct Plate {
    pub caption: Caption,
    pub content: PlateContent,
}

pub enum PlateContent {
    Frame(FrameImage, Box<Settings>),
    /// The colours of an inspection, which no display changes.
    Colors(RgbImage),
}

impl Plate {
    /// A plate gives way to any whose rank is as high.
    fn rank(&self) -> impl Ord {
        let Caption { change, is_draft, is_denoised, size, samples, is_final, .. } = self.caption;
        (change, is_final, !is_draft, is_denoised, size, samples)
    }
}

/// A picture that is ready to be sent.
pub struct Picture {
    /// Later pictures have higher numbers.
    pub serial: u64,
    pub caption: Caption,
    pub colors: RgbImage,
    pub jpeg: Vec<u8>,
}

/// A plate that a painter has taken on.
pub struct Commission {
    pub serial: u64,
    pub plate: Arc<Plate>,
    pub display: Display,
}

#[derive(Default)]
struct State {
    status: Status,
    status_serial: u64,
    plate: Option<Arc<Plate>>,
    /// Whether the plate or the display has changed since a painter last took them.
    needs_painting: bool,
    commissions: u64,
    picture: Option<Arc<Picture>>,
}

#[derive(Default)]
pub struct Board {
    state: Mutex<State>,
    changed: Condvar,
}

impl Board {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn wait_until(&self, patience: Duration, is_ready: impl Fn(&State) -> bool) -> MutexGuard<'_, State> {
        let waited = self.changed.wait_timeout_while(self.state(), patience, |state| !is_ready(state));
        waited.unwrap_or_else(PoisonError::into_inner).0
    }

    pub fn update_status<T>(&self, update: impl FnOnce(&mut Status) -> T) -> T {
        let mut state = self.state();
        let earlier = state.status.clone();
        let outcome = update(&mut state.status);
        if state.status != earlier {
            state.status_serial += 1;
            state.needs_painting |= state.status.display != earlier.display;
            self.changed.notify_all();
        }
        outcome
    }

    /// The status and its number, as soon as that is above `serial`.
    pub fn status_after(&self, serial: u64, patience: Duration) -> Option<(u64, Status)> {
        let state = self.wait_until(patience, |state| state.status_serial > serial);
        (state.status_serial > serial).then(|| (state.status_serial, state.status.clone()))
    }

    /// Has a plate painted, unless a better one is there.
    pub fn offer_plate(&self, plate: Plate) {
        let mut state = self.state();
        if state.plate.as_ref().is_none_or(|earlier| earlier.rank() <= plate.rank()) {
            state.plate = Some(plate.into());
            state.needs_painting = true;
            self.changed.notify_all();
        }
    }

    /// Waits until a plate that `is_suitable` needs painting.
    pub fn take_commission(&self, is_suitable: impl Fn(&Plate) -> bool) -> Commission {
        let mut state = self.state();
        loop {
            if let Some(plate) =
                state.plate.clone().filter(|plate| state.needs_painting && is_suitable(plate))
            {
                state.needs_painting = false;
                state.commissions += 1;
                return Commission {
                    serial: state.commissions,
                    plate,
                    display: state.status.display.clone(),
                };
            }
            state = self.changed.wait(state).unwrap_or_else(PoisonError::into_inner);
        }
    }

    /// Shows a picture, unless a later one has overtaken it.
    pub fn offer_picture(&self, picture: Picture) {
        let mut state = self.state();
        if state.picture.as_ref().is_none_or(|earlier| earlier.serial < picture.serial) {
            state.picture = Some(picture.into());
            self.changed.notify_all();
        }
    }

    /// The picture, as soon as its number is above `serial`.
    pub fn picture_after(&self, serial: u64, patience: Duration) -> Option<Arc<Picture>> {
        let is_later = |picture: &Arc<Picture>| picture.serial > serial;
        let state = self.wait_until(patience, |state| state.picture.as_ref().is_some_and(is_later));
        state.picture.clone().filter(is_later)
    }
}
