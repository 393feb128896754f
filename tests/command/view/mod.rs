//! `tetrace view`, as its page uses it.

mod browser;
mod guards;
mod http;
mod pictures;
mod saving;

use crate::Studio;
use http::Answer;
use image::RgbImage;
use serde_json::{Value, json};
use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

/// A test that has waited this long for anything has failed.
const PATIENCE: Duration = Duration::from_secs(60);

const CAMERA: &str = "[camera]\nposition = [0.5, 0.5, 6]\nlook_at = [0.5, 0.5, 1]\nfov = 40\n";

/// A cube in the middle of the picture, whose front is 5 from the camera, and one in wind to its right.
/// The picture is large enough to have a draft.
fn shot_with(camera: &str) -> String {
    let rest = r#"
[render]
size = [160, 90]
spp = 6
bounces = 1
frames = "1-30"

[environment]
color = [0.1, 0.2, 0.4]

[[light]]
type = "sun"
direction = [0, -1, -2]
intensity = 2
group = "key"

[assets.cube]
file = "cube.obj"
grid = [2, 3, 2]

[[place]]
asset = "cube"
name = "<img src=x onerror=alert(1)>"

[[place]]
asset = "cube"
name = "jelly"
position = [2, 0, 0]
wind = { strength = 0.5 }
"#;
    format!("{camera}{rest}")
}

const MIDDLE_NAME: &str = "<img src=x onerror=alert(1)>";

fn studio() -> Studio {
    let studio = Studio::new();
    studio.write("shot.toml", shot_with(CAMERA));
    studio
}

fn decode(bytes: &[u8]) -> RgbImage {
    image::load_from_memory(bytes).unwrap().into_rgb8()
}

/// The preview that `tetrace render` makes with these arguments.
fn rendered(studio: &Studio, arguments: &str) -> RgbImage {
    studio.run(&format!("render {arguments} -o expected.png"), 0);
    decode(&studio.read("expected.png"))
}

/// A running `tetrace view`, which ends when this is dropped.
struct View {
    process: Child,
    port: u16,
    token: String,
}

impl View {
    fn open(studio: &Studio, arguments: &str) -> Self {
        Self::start(studio.command(&format!("view --no-browser {arguments}")))
    }

    fn start(mut command: Command) -> Self {
        let mut process = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let mut line = String::new();
        BufReader::new(process.stdout.take().unwrap()).read_line(&mut line).unwrap();
        let address = line.strip_prefix("http://127.0.0.1:").and_then(|rest| rest.strip_suffix("/\n"));
        let (port, token) = address.and_then(|address| address.split_once('/')).expect(&line);
        Self { process, port: port.parse().unwrap(), token: token.into() }
    }

    fn request(&self, method: &str, name: &str, body: &str) -> Answer {
        let host = format!("Host: 127.0.0.1:{}", self.port);
        http::request(self.port, &format!("{method} /{}/{name}", self.token), &[&host], body)
    }

    /// Sends a command, which must be taken, and returns the reply.
    #[track_caller]
    fn command(&self, command: Value) -> Value {
        let answer = self.request("POST", "command", &command.to_string());
        assert_eq!(answer.status, 200, "{command}: {}", answer.text());
        answer.json()
    }

    /// Follows the status or the captions until one `is_awaited`. Returns that, and whatever came after its line.
    #[track_caller]
    fn await_news(&self, name: &str, is_awaited: impl Fn(&Value) -> bool) -> (Value, Vec<u8>) {
        let start = Instant::now();
        let mut news = json!({ "serial": 0 });
        loop {
            assert!(
                start.elapsed() < PATIENCE,
                "the last was {news}, with {}",
                self.request("GET", "status", "").text()
            );
            let answer = self.request("GET", &format!("{name}?after={}", news["serial"]), "");
            let Some(end) = answer.body.iter().position(|&byte| byte == b'\n') else { continue };
            news = serde_json::from_slice(&answer.body[..end]).unwrap();
            if is_awaited(&news) {
                return (news, answer.body[end + 1..].into());
            }
        }
    }

    #[track_caller]
    fn status_when(&self, is_awaited: impl Fn(&Value) -> bool) -> Value {
        self.await_news("status", is_awaited).0
    }

    fn status(&self) -> Value {
        self.status_when(|_| true)
    }

    /// The first finished picture whose caption `is_awaited`, with no loss, and that caption.
    #[track_caller]
    fn finished_when(&self, is_awaited: impl Fn(&Value) -> bool) -> (RgbImage, Value) {
        let (caption, _) =
            self.await_news("picture", |caption| caption["is_final"] == true && is_awaited(caption));
        (decode(&self.request("GET", "picture.png", "").body), caption)
    }

    #[track_caller]
    fn finished(&self) -> RgbImage {
        self.finished_when(|_| true).0
    }

    /// Sends a command, and waits for its finished picture.
    #[track_caller]
    fn after(&self, command: Value) -> (RgbImage, Value) {
        let reply = self.command(command);
        self.finished_when(|caption| caption["change"].as_u64() >= reply["change"].as_u64())
    }

    /// The same for a display.
    #[track_caller]
    fn displayed(&self, exposure: f64, view: &str, layer: &str) -> (RgbImage, Value) {
        let display = json!({ "exposure": exposure, "view": view, "layer": layer });
        assert_eq!(self.request("POST", "display", &display.to_string()).status, 204);
        self.finished_when(|caption| caption["display"] == display)
    }
}

impl Drop for View {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
