//! Lets threads take turns at a card, in the order that they ask.
//!
//! OptiX's denoiser needs the card to itself. On a stream beside our sampling kernels, it has hung an H200 and made
//! launches fail, with driver 580. Copies to and from the host need no turn.

use super::Gpu;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};

#[derive(Default)]
struct Counts {
    asked: u64,
    ended: u64,
}

/// The queue for one card.
#[derive(Default)]
pub struct Turns {
    counts: Mutex<Counts>,
    turn_ended: Condvar,
}

/// The right to run kernels on a card, until it is dropped. They must be done by then.
pub struct Turn(Arc<Turns>);

impl Turns {
    fn counts(&self) -> MutexGuard<'_, Counts> {
        self.counts.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn take(self: &Arc<Self>) -> Turn {
        let mut counts = self.counts();
        let earlier_turns = counts.asked;
        counts.asked += 1;
        drop(self.turn_ended.wait_while(counts, |counts| counts.ended < earlier_turns));
        Turn(self.clone())
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        self.0.counts().ended += 1;
        self.0.turn_ended.notify_all();
    }
}

impl Gpu {
    /// Returns once every thread that has asked earlier has had its turn.
    pub fn take_turn(&self) -> Turn {
        self.turns.take()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_thread_that_waits_goes_after_the_holder_and_before_that_ones_next_turn() {
        let turns = Arc::new(Turns::default());
        let order = Mutex::new(Vec::new());
        std::thread::scope(|scope| {
            let first = turns.take();
            scope.spawn(|| {
                let _turn = turns.take();
                order.lock().unwrap().push("denoise");
            });
            while turns.counts().asked < 2 {
                std::thread::yield_now();
            }
            order.lock().unwrap().push("sample");
            drop(first);
            let _second = turns.take();
            order.lock().unwrap().push("sample again");
        });
        assert_eq!(*order.lock().unwrap(), ["sample", "denoise", "sample again"]);
    }
}
