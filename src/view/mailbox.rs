//! How the other threads reach the session.

use super::preparation::Prepared;
use super::protocol::{Command, Reply};
use crate::cancel::Canceller;
use crate::error::{Error, Result};
use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{self, Receiver, Sender};

pub enum Message {
    Command(Command, Sender<Result<Reply>>),
    /// One of the shot's files has changed.
    Saved,
    Prepared(Box<Result<Option<Prepared>>>),
    Denoised(Result<()>),
    /// A thread has met a bug, which the session must report.
    Panicked(Box<dyn Any + Send>),
}

#[derive(Clone)]
pub struct Mailbox {
    sender: Sender<Message>,
    /// Cuts the session's samples short, when a message has made them worthless.
    pub interrupt: Canceller,
}

impl Mailbox {
    pub fn new() -> (Self, Receiver<Message>) {
        let (sender, receiver) = mpsc::channel();
        (Self { sender, interrupt: Canceller::default() }, receiver)
    }

    pub fn send(&self, message: Message) {
        if !matches!(
            message,
            Message::Command(Command::Pick { .. }, _) | Message::Prepared(_) | Message::Denoised(_)
        ) {
            self.interrupt.cancel();
        }
        // If the session has gone, the process is ending.
        let _ = self.sender.send(message);
    }

    /// Waits for the session to carry out a command.
    pub fn ask(&self, command: Command) -> Result<Reply> {
        command.check().map_err(Error::Usage)?;
        let (sender, receiver) = mpsc::channel();
        self.send(Message::Command(command, sender));
        receiver.recv().unwrap_or_else(|_| Err(Error::Cancelled("the view has ended".into())))
    }

    /// Starts a thread that nobody waits for, and whose panic ends the session.
    pub fn spawn(&self, task: impl FnOnce() + Send + 'static) -> Result<()> {
        let mailbox = self.clone();
        let guarded = move || {
            if let Err(panic) = catch_unwind(AssertUnwindSafe(task)) {
                mailbox.send(Message::Panicked(panic));
            }
        };
        std::thread::Builder::new().spawn(guarded).map(drop).map_err(Error::no_thread)
    }
}
