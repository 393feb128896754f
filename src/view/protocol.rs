//! What the page and the server say to each other, as JSON. It is no stable interface: both come in one binary.

use super::look::Look;
use crate::error::ensure;
use serde::{Deserialize, Serialize};

/// What the page asks of the session.
#[derive(Debug, Deserialize)]
#[serde(tag = "do", rename_all = "snake_case", deny_unknown_fields)]
pub enum Command {
    Move(Gesture),
    FrameAll,
    /// Goes back to the shot's own camera.
    ShotCamera,
    Frame {
        frame: i32,
    },
    Look {
        look: Look,
    },
    Denoise {
        is_on: bool,
    },
    /// Reads the shot again, as saving it would.
    Reload,
    /// Names the copy at a place, which is in shares of the picture from its top left. The camera then orbits that point.
    Pick {
        at: [f64; 2],
    },
    /// The same, and focuses there.
    Focus {
        at: [f64; 2],
    },
}

impl Command {
    /// Refuses numbers that no page would send.
    pub fn check(&self) -> Result<(), String> {
        /// The bound on each number of a gesture.
        const GREATEST: f64 = 1e4;
        match *self {
            Self::Move(Gesture { orbit, pan, dolly }) => {
                let mut numbers = orbit.into_iter().chain(pan).chain([dolly]);
                ensure!(numbers.all(|number| number.abs() <= GREATEST), "a move must be within ±{GREATEST}");
            }
            Self::Pick { at } | Self::Focus { at } => {
                ensure!(
                    at.iter().all(|share| (0.0..=1.0).contains(share)),
                    "a place in the picture is from 0 to 1"
                );
            }
            _ => {}
        }
        Ok(())
    }
}

/// A drag or a turn of the wheel.
#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Gesture {
    /// The degrees by which the scene is dragged around, rightwards and downwards.
    pub orbit: [f64; 2],
    /// The heights of the picture by which it is dragged along, rightwards and downwards.
    pub pan: [f64; 2],
    /// How many times the distance to it is halved.
    pub dolly: f64,
}

/// The answer to a command.
#[derive(Serialize)]
pub struct Reply {
    /// A picture shows the command once its own `change` is at least this.
    pub change: u64,
    pub picked: Option<Picked>,
}

/// What a click has hit.
#[derive(Serialize)]
pub struct Picked {
    /// The copy's index in the scene.
    #[serde(skip)]
    pub index: u32,
    /// The copy's name in mattes.
    pub copy: String,
    pub asset: String,
    pub level: String,
    pub point: [f64; 3],
    /// How far ahead of the camera that is.
    pub depth: f64,
}

/// How a rendered picture is shown. A change to it costs no samples.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Display {
    /// In stops.
    pub exposure: f32,
    /// One of `Status::views`.
    pub view: String,
    /// One of `Caption::layers`. Any other name shows the first that has anything in it.
    pub layer: String,
}

/// All that the page shows beside the picture.
#[derive(Clone, Default, PartialEq, Serialize)]
pub struct Status {
    pub input: String,
    pub device: String,
    /// The picture's width over its height, as it is displayed.
    pub aspect: f64,
    /// The first frame and the last.
    pub frames: [i32; 2],
    pub fps: f64,
    pub frame: i32,
    pub look: Look,
    pub looks: Vec<Look>,
    pub is_denoised: bool,
    pub display: Display,
    pub views: Vec<String>,
    /// The camera, as text for a shot file.
    pub camera: String,
    /// Whether the camera has left the shot's own.
    pub is_camera_free: bool,
    /// Whether the shot is being read or compiled.
    pub is_preparing: bool,
    /// Why the files as they were last saved cannot be shown.
    pub mistake: Option<String>,
    /// Why something else that was asked for cannot be done.
    pub failure: Option<String>,
    pub warnings: Vec<String>,
}

/// What a picture shows, and how far it has come.
#[derive(Clone, Default, Serialize)]
pub struct Caption {
    /// How many commands and saved files have changed the picture so far.
    pub change: u64,
    /// How many times the shot has been read again.
    pub reloads: u64,
    pub frame: i32,
    pub look: Look,
    pub size: [u32; 2],
    pub samples: u32,
    pub wanted_samples: u32,
    /// Whether it is smaller than the shot's picture, or has the levels of detail of an earlier camera.
    pub is_draft: bool,
    pub is_denoised: bool,
    /// Whether no better picture will follow.
    pub is_final: bool,
    pub display: Display,
    /// The layers that its pass has.
    pub layers: Vec<String>,
    /// The one that is shown.
    pub layer: Option<String>,
    pub legend: Vec<LegendEntry>,
}

/// What one colour of a picture stands for.
#[derive(Clone, Serialize)]
pub struct LegendEntry {
    pub color: [u8; 3],
    pub label: String,
}

impl LegendEntry {
    pub fn new(color: [u8; 3], label: impl Into<String>) -> Self {
        Self { color, label: label.into() }
    }
}
