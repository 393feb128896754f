//! The live view: a page in a browser that shows a shot as it refines, and follows its files.
//!
//! One thread, the `session`, owns the renderer and does nothing slow. Others read and compile the shot, denoise, paint
//! and watch the files, so a camera move waits for none of that. The `server` takes commands to the session, and
//! gives the page what is on the `board`.

mod board;
mod camera;
mod denoising;
mod guard;
mod inspection;
mod look;
mod mailbox;
mod pace;
mod paint;
mod passes;
mod preparation;
mod protocol;
mod refiner;
mod server;
mod session;
mod watch;
mod wireframe;

pub use preparation::Source;

use crate::device::Device;
use crate::error::Result;
use board::Board;
use mailbox::{Mailbox, Message};
use server::Addresses;
use session::Session;
use std::convert::Infallible;
use std::sync::Arc;
use std::sync::mpsc::Receiver;

/// A view that listens on its port, and has no shot yet.
pub struct Viewer {
    pub addresses: Addresses,
    board: Arc<Board>,
    mailbox: Mailbox,
    inbox: Receiver<Message>,
}

impl Viewer {
    /// Listens on a port of the loopback address or, with `None`, on any that is free.
    pub fn listen(port: Option<u16>) -> Result<Self> {
        let board = Arc::new(Board::default());
        let (mailbox, inbox) = Mailbox::new();
        let addresses = server::start(port, &board, &mailbox)?;
        Ok(Self { addresses, board, mailbox, inbox })
    }

    /// Loads the shot, calls `on_ready`, and then serves it for good. Only a failure before that call ends it.
    pub fn run(self, source: Source, devices: Vec<Device>, on_ready: impl FnOnce()) -> Result<Infallible> {
        let session = Session::open(source, devices, &self.board, &self.mailbox)?;
        for paints_drafts in [true, false] {
            let board = self.board.clone();
            self.mailbox.spawn(move || paint::keep_painting(&board, paints_drafts))?;
        }
        on_ready();
        session.run(&self.inbox)
    }
}
