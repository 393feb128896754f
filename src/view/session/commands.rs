//! Carries out the page's commands.

use super::{Session, State};
use crate::error::{Error, Result};
use crate::view::camera::FreeCamera;
use crate::view::inspection;
use crate::view::look::Look;
use crate::view::protocol::{Command, Picked, Reply};

impl Session {
    /// Changes the free camera, which starts from the shot's own. A change that gives no camera is refused.
    fn move_camera(&mut self, change: impl FnOnce(&mut FreeCamera)) -> Result<()> {
        let State { reading, choices, .. } = &self.state;
        let scene = self.renderer.scene();
        let mut camera =
            choices.camera.unwrap_or_else(|| FreeCamera::leaving(scene, &reading.camera, choices.frame));
        if let Some(pivot) = self.pivot.take() {
            camera.orbit_around(pivot.into());
        }
        change(&mut camera);
        camera.camera(scene, &reading.camera)?;
        self.state.choices.camera = Some(camera);
        self.state.camera_moves += 1;
        Ok(())
    }

    fn pick(&mut self, place: [f64; 2]) -> Result<Option<Picked>> {
        if !self.can_draw() {
            return Err(Error::Usage("the picture is not ready".into()));
        }
        self.refiner.frame(&mut self.renderer, &self.state.subject())?;
        let picked = inspection::pick(&mut self.renderer, self.state.choices.frame, place.into())?;
        self.pivot = picked.as_ref().map(|picked| picked.point);
        self.state.choices.picked = picked.as_ref().map(|picked| picked.index);
        Ok(picked)
    }

    pub(super) fn carry_out(&mut self, command: Command) -> Result<Reply> {
        let mut picked = None;
        let mut changes_picture = true;
        match command {
            Command::Move(gesture) => self.move_camera(|camera| camera.follow(gesture))?,
            Command::FrameAll => {
                let subject = self.renderer.scene().seen_extent();
                if !subject.size().is_finite() {
                    return Err(Error::Usage("the shot has nothing to frame".into()));
                }
                let aspect = self.state.reading.settings.aspect();
                self.move_camera(|camera| camera.frame(subject, aspect))?;
            }
            Command::ShotCamera => {
                self.pivot = None;
                self.state.camera_moves += u64::from(self.state.choices.camera.take().is_some());
            }
            Command::Frame { frame } => {
                let [first, last] = self.state.reading.frames;
                if !(first..=last).contains(&frame) {
                    return Err(Error::Usage(format!("the frames are {first} to {last}")));
                }
                self.state.choices.frame = frame;
            }
            Command::Look { look } => self.state.choices.look = look,
            Command::Denoise { is_on } => self.state.choices.is_denoised = is_on,
            Command::Reload => {
                self.state.is_saved = true;
                changes_picture = false;
            }
            Command::Pick { at } => {
                picked = self.pick(at)?;
                changes_picture = self.state.choices.look == Look::Cages;
            }
            Command::Focus { at } => {
                picked = self.pick(at)?;
                match &picked {
                    Some(Picked { point, .. }) => {
                        self.move_camera(|camera| camera.focus_on((*point).into()))?
                    }
                    None => changes_picture = false,
                }
            }
        }
        if changes_picture {
            self.restart();
            self.show_failure(None);
        }
        Ok(Reply { change: self.state.change, picked })
    }
}
