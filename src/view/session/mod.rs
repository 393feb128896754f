//! The thread that owns the renderer. It carries out commands, orders slow work from other threads, and refines the
//! picture in between.
//!
//! A moved camera is drawn at once, with the levels of detail that the scene has. Those are chosen again when it rests.

mod commands;

use super::board::Board;
use super::camera::FreeCamera;
use super::denoising;
use super::look::Look;
use super::mailbox::{Mailbox, Message};
use super::preparation::{Choices, Order, Prepared, Preparer, Reading, Source};
use super::protocol::{Display, Status};
use super::refiner::{Refiner, Subject};
use super::watch::Watcher;
use crate::device::Device;
use crate::error::{Error, Result};
use crate::renderer::Renderer;
use crate::scene::{Settings, ViewTransform};
use crate::threads;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::{Duration, Instant};

/// A picture that nothing has changed for this long is worth more than a draft.
const REST_TIME: Duration = Duration::from_millis(150);

/// An order that the preparer is working on.
struct Pending {
    /// `Session::camera_moves` when it was given.
    camera_moves: u64,
    is_saved: bool,
}

/// What the page's commands and the saved files have made of the shot so far.
struct State {
    reading: Reading,
    choices: Choices,
    /// As in a caption.
    change: u64,
    reloads: u64,
    changed_at: Instant,
    camera_moves: u64,
    /// The number of those moves that the renderer's levels of detail were chosen after.
    levels_chosen_at: u64,
    pending: Option<Pending>,
    /// Whether a file has been saved that no order has been given for.
    is_saved: bool,
}

impl State {
    fn time_to_rest(&self) -> Duration {
        REST_TIME.saturating_sub(self.changed_at.elapsed())
    }

    fn subject(&self) -> Subject<'_> {
        Subject {
            choices: &self.choices,
            reading: &self.reading,
            change: self.change,
            reloads: self.reloads,
            has_own_levels: self.levels_chosen_at == self.camera_moves,
            is_at_rest: self.time_to_rest().is_zero() && self.pending.is_none(),
        }
    }
}

pub struct Session {
    renderer: Renderer,
    refiner: Refiner,
    state: State,
    board: Arc<Board>,
    mailbox: Mailbox,
    preparer: Sender<Order>,
    /// The point that was last clicked, until the camera leaves the shot's own and orbits that.
    pivot: Option<[f64; 3]>,
    /// Whether compiling, or else drawing, has failed since the last change. It is not tried again until the next.
    has_failed_to_prepare: bool,
    has_failed_to_draw: bool,
}

/// Starts the threads that watch the shot's files and that compile it. The latter takes orders.
fn start_preparer(preparer: Preparer, mailbox: &Mailbox) -> Result<Sender<Order>> {
    let preparer = Arc::new(preparer);
    let (watching, session) = (preparer.clone(), mailbox.clone());
    mailbox.spawn(move || watching.watcher.keep_watching(|| session.send(Message::Saved)))?;

    // In the usual pool, a draft's tasks would queue behind those of a cook.
    let pool = threads::pool(None)?;
    let (sender, orders) = mpsc::channel();
    let session = mailbox.clone();
    mailbox.spawn(move || {
        for order in orders {
            session.send(Message::Prepared(pool.install(|| preparer.prepare(order)).into()));
        }
    })?;
    Ok(sender)
}

/// Shows the page the shot's own exposure and view, where those differ from the `earlier` settings'.
fn show_display(status: &mut Status, settings: &Settings, earlier: Option<&Settings>) {
    let Display { exposure, view, .. } = &mut status.display;
    if earlier.is_none_or(|earlier| earlier.exposure != settings.exposure) {
        *exposure = settings.exposure;
    }
    if earlier.is_none_or(|earlier| earlier.view_transform() != settings.view_transform()) {
        *view = settings.view_transform().name().into();
    }
    let of_config = std::env::var_os("OCIO").map(|_| ViewTransform::Ocio(""));
    let views = [ViewTransform::Srgb, ViewTransform::Aces].into_iter().chain(of_config);
    for name in views.chain([settings.view_transform()]).map(|view| view.name().to_owned()) {
        if !status.views.contains(&name) {
            status.views.push(name);
        }
    }
}

impl Session {
    /// Reads the shot, and loads it on the devices.
    pub fn open(source: Source, devices: Vec<Device>, board: &Arc<Board>, mailbox: &Mailbox) -> Result<Self> {
        let lead = devices[0].clone();
        let preparer = Preparer { watcher: Watcher::new(&source.input), source, device: lead.kind() };
        let (compiled, reading, choices) = preparer.open()?;
        let mut renderer = Renderer::on_devices(compiled, devices);
        renderer.load()?;
        board.update_status(|status| {
            status.input = preparer.source.input.display().to_string();
            status.device = format!("{} ({})", lead.kind().name(), lead.description());
            status.looks = Look::all();
            show_display(status, &reading.settings, None);
        });

        let denoiser = denoising::start(lead, board.clone(), mailbox)?;
        let session = Self {
            renderer,
            refiner: Refiner::new(board.clone(), mailbox.interrupt.clone(), denoiser, reading.settings.size),
            state: State {
                reading,
                choices,
                change: 0,
                reloads: 0,
                changed_at: Instant::now(),
                camera_moves: 0,
                levels_chosen_at: 0,
                pending: None,
                is_saved: false,
            },
            board: board.clone(),
            mailbox: mailbox.clone(),
            preparer: start_preparer(preparer, mailbox)?,
            pivot: None,
            has_failed_to_prepare: false,
            has_failed_to_draw: false,
        };
        session.show_status();
        Ok(session)
    }

    fn show_status(&self) {
        let State { reading, choices, pending, .. } = &self.state;
        let scene = self.renderer.scene();
        let time = scene.time_of(choices.frame);
        let camera =
            choices.camera.unwrap_or_else(|| FreeCamera::new(scene.view_through(&reading.camera, time)));
        let of_compiling = self.renderer.compiled().context().warnings.all();
        self.board.update_status(|status| {
            status.aspect = reading.settings.aspect();
            status.frames = reading.frames;
            status.fps = scene.fps;
            status.frame = choices.frame;
            status.look = choices.look;
            status.is_denoised = choices.is_denoised;
            status.camera = camera.text(&reading.camera, time);
            status.is_camera_free = choices.camera.is_some();
            status.is_preparing = pending.is_some();
            status.warnings = reading
                .warnings
                .iter()
                .cloned()
                .chain(of_compiling.iter().map(ToString::to_string))
                .collect();
        });
    }

    fn show_failure(&self, failure: Option<Error>) {
        self.board.update_status(|status| status.failure = failure.map(|cause| cause.to_string()));
    }

    /// Starts on the picture of the state as it now is.
    fn restart(&mut self) {
        self.state.change += 1;
        self.state.changed_at = Instant::now();
        self.refiner.restart(self.state.reading.settings.size);
        self.has_failed_to_prepare = false;
        self.has_failed_to_draw = false;
    }

    fn can_draw(&self) -> bool {
        self.state.choices.can_be_drawn_from(self.renderer.scene(), &self.state.reading)
    }

    /// Gives the preparer its next order, if it has none and there is need.
    fn order_if_needed(&mut self) {
        let subject = self.state.subject();
        let wants_levels = !subject.has_own_levels && subject.is_at_rest;
        let is_needed =
            || self.state.is_saved || (!self.has_failed_to_prepare && (wants_levels || !self.can_draw()));
        if self.state.pending.is_some() || !is_needed() {
            return;
        }
        let State { reading, choices, camera_moves, is_saved, .. } = &mut self.state;
        let is_saved = std::mem::take(is_saved);
        let order = Order {
            compiled: self.renderer.compiled().clone(),
            reading: reading.clone(),
            choices: *choices,
            is_saved,
        };
        self.state.pending =
            self.preparer.send(order).ok().map(|()| Pending { camera_moves: *camera_moves, is_saved });
        self.show_status();
    }

    /// Puts a scene on the devices. If they cannot take it, they keep the last.
    fn install(&mut self, Prepared { compiled, reading }: Prepared, camera_moves: u64) -> Result<()> {
        let last = self.renderer.replace(compiled);
        if let Err(cause) = self.renderer.load() {
            self.renderer.replace(last);
            self.refiner.advance(self.state.reading.settings.size);
            return Err(cause);
        }
        self.state.levels_chosen_at = camera_moves;
        let Some(reading) = reading else {
            self.refiner.advance(self.state.reading.settings.size);
            return Ok(());
        };
        let earlier = std::mem::replace(&mut self.state.reading, reading);
        self.state.choices.follow(&earlier, &self.state.reading);
        self.board.update_status(|status| {
            show_display(status, &self.state.reading.settings, Some(&earlier.settings));
            status.failure = None;
        });
        self.state.reloads += 1;
        self.restart();
        Ok(())
    }

    fn take_prepared(&mut self, outcome: Result<Option<Prepared>>) {
        let Pending { camera_moves, is_saved } = self.state.pending.take().expect("it was ordered");
        // Levels of detail for a camera that has moved on are not worth their upload.
        let is_outdated = camera_moves != self.state.camera_moves && self.can_draw();
        let outcome = match outcome {
            Ok(Some(prepared)) if is_saved || !is_outdated => self.install(prepared, camera_moves),
            other => other.map(drop),
        };
        if is_saved {
            self.board.update_status(|status| status.mistake = outcome.err().map(|cause| cause.to_string()));
        } else if let Err(cause) = outcome {
            self.has_failed_to_prepare = true;
            self.show_failure(Some(cause));
        }
    }

    fn receive(&mut self, message: Message) {
        self.mailbox.interrupt.take_request();
        match message {
            Message::Command(command, page) => {
                let reply = self.carry_out(command);
                self.show_status();
                // The page may have been closed.
                let _ = page.send(reply);
            }
            Message::Saved => self.state.is_saved = true,
            Message::Prepared(outcome) => {
                self.take_prepared(*outcome);
                self.show_status();
            }
            Message::Denoised(outcome) => {
                self.refiner.is_denoising = false;
                if let Err(cause) = outcome {
                    self.state.choices.is_denoised = false;
                    self.restart();
                    self.show_status();
                    self.show_failure(Some(cause));
                }
            }
            Message::Panicked(panic) => std::panic::resume_unwind(panic),
        }
    }

    /// Does the next piece of work on the picture, and returns whether there was any.
    fn draw(&mut self) -> bool {
        if self.has_failed_to_draw || !self.can_draw() {
            return false;
        }
        self.refiner.step(&mut self.renderer, &self.state.subject()).unwrap_or_else(|cause| {
            self.has_failed_to_draw = true;
            self.show_failure(Some(cause));
            false
        })
    }

    pub fn run(mut self, inbox: &Receiver<Message>) -> ! {
        loop {
            inbox.try_iter().for_each(|message| self.receive(message));
            let time_to_rest = self.state.time_to_rest();
            self.order_if_needed();
            if !self.draw() {
                let patience = if time_to_rest.is_zero() { Duration::MAX } else { time_to_rest };
                inbox.recv_timeout(patience).into_iter().for_each(|message| self.receive(message));
            }
        }
    }
}
