//! Drives the real page in headless Chromium, by WebDriver, through a stand-in for an SSH tunnel.

use super::{CAMERA, MIDDLE_NAME, PATIENCE, View, http, rendered, shot_with, studio};
use serde_json::{Value, json};
use std::io::{BufRead, BufReader};
use std::net::{Ipv4Addr, Shutdown, TcpListener, TcpStream};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

const LEFT_BUTTON: u8 = 0;
const MIDDLE_BUTTON: u8 = 1;
const FLAGS: [&str; 9] = [
    "--headless",
    "--window-size=1100,700",
    "--disable-gpu",
    "--disable-dev-shm-usage",
    "--no-first-run",
    // It must reach nothing but the view.
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
];

/// Forwards a new port to the view's, as `ssh -L` does, and returns it.
fn tunnel_to(port: u16) -> u16 {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
    let near_port = listener.local_addr().unwrap().port();
    let forward = |mut from: TcpStream, mut to: TcpStream| {
        thread::spawn(move || {
            let _ = std::io::copy(&mut from, &mut to);
            let _ = to.shutdown(Shutdown::Both);
        })
    };
    thread::spawn(move || {
        for near in listener.incoming().flatten() {
            let Ok(far) = TcpStream::connect((Ipv4Addr::LOCALHOST, port)) else { return };
            forward(near.try_clone().unwrap(), far.try_clone().unwrap());
            forward(far, near);
        }
    });
    near_port
}

/// A browser, which is closed when this is dropped.
struct Browser {
    driver: Child,
    port: u16,
    /// The path of its session, once it has one.
    session: String,
}

impl Browser {
    fn start(profile: &Path) -> Self {
        let mut driver = Command::new("chromedriver")
            .arg("--port=0")
            .stdout(Stdio::piped())
            .spawn()
            .expect("chromedriver");
        let mut lines = BufReader::new(driver.stdout.as_mut().unwrap()).lines().map(Result::unwrap);
        let port = lines
            .find_map(|line| line.split_once("successfully on port ")?.1.trim_end_matches('.').parse().ok());
        let mut browser = Self { port: port.unwrap(), driver, session: "/session".into() };

        let mut flags = Vec::from(FLAGS.map(String::from));
        flags.push(format!("--user-data-dir={}", profile.display()));
        // Chromium has no sandbox for root.
        if std::fs::metadata("/proc/self").unwrap().uid() == 0 {
            flags.push("--no-sandbox".into());
        }
        let options =
            json!({ "goog:chromeOptions": { "args": flags }, "goog:loggingPrefs": { "browser": "SEVERE" } });
        let session = browser.post("", json!({ "capabilities": { "alwaysMatch": options } }));
        browser.session += &format!("/{}", session["sessionId"].as_str().unwrap());
        browser
    }

    fn request(&self, method: &str, path: &str, body: &str) -> http::Answer {
        http::request(self.port, &format!("{method} {}{path}", self.session), &["Host: 127.0.0.1"], body)
    }

    #[track_caller]
    fn post(&self, path: &str, body: Value) -> Value {
        let answer = self.request("POST", path, &body.to_string());
        assert_eq!(answer.status, 200, "{path} {body}: {}", answer.text());
        answer.json()["value"].take()
    }

    /// The value of some JavaScript, in which `$` finds an element by its id.
    #[track_caller]
    fn evaluate(&self, expression: &str) -> Value {
        let script = format!("const $ = (id) => document.getElementById(id); return {expression};");
        self.post("/execute/sync", json!({ "script": script, "args": [] }))
    }

    #[track_caller]
    fn wait_for(&self, expression: &str) {
        let start = Instant::now();
        while self.evaluate(&format!("Boolean({expression})")) == false {
            assert!(start.elapsed() < PATIENCE, "{expression}\n{}", self.evaluate("document.body.innerText"));
            thread::sleep(Duration::from_millis(20));
        }
    }

    /// Waits until a pixel of the finished picture has a colour, but for the JPEG's loss.
    #[track_caller]
    fn wait_for_pixel(&self, [x, y]: [u32; 2], color: [u8; 3]) {
        self.wait_for(&format!(
            "$('progress').value == 1 && {color:?}.every((value, index) =>
                Math.abs($('picture').getContext('2d').getImageData({x}, {y}, 1, 1).data[index] - value) < 8)"
        ));
    }

    fn element(&self, selector: &str) -> Value {
        self.post("/element", json!({ "using": "css selector", "value": selector }))
    }

    fn act_on(&self, selector: &str, action: &str, body: Value) {
        let element = self.element(selector);
        let id = element.as_object().unwrap().values().next().unwrap().as_str().unwrap();
        self.post(&format!("/element/{id}/{action}"), body);
    }

    fn click(&self, selector: &str) {
        self.act_on(selector, "click", json!({}));
    }

    /// Presses a button in the middle of the picture, and lets go of it so many pixels to the right.
    fn drag(&self, button: u8, pixels: i32) {
        let to = |x: i32| json!({ "type": "pointerMove", "origin": self.element("#picture"), "x": x, "y": 0, "duration": 0 });
        let press = |kind: &str| json!({ "type": kind, "button": button });
        let actions = [to(0), press("pointerDown"), to(pixels / 2), to(pixels), press("pointerUp")];
        self.post(
            "/actions",
            json!({ "actions": [{ "type": "pointer", "id": "mouse", "actions": actions }] }),
        );
    }

    fn turn_wheel(&self, pixels: i32) {
        let scroll = json!({ "type": "scroll", "origin": self.element("#picture"), "x": 0, "y": 0, "deltaX": 0, "deltaY": pixels });
        self.post(
            "/actions",
            json!({ "actions": [{ "type": "wheel", "id": "wheel", "actions": [scroll] }] }),
        );
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        self.request("DELETE", "", "");
        let _ = self.driver.kill();
        let _ = self.driver.wait();
    }
}

fn moves_the_camera(browser: &Browser) {
    let shows = |pattern: &str| browser.wait_for(&format!("/{pattern}/.test($('camera').textContent)"));
    let go_back = || {
        browser.click("#shot-camera");
        browser.wait_for(&format!("$('camera').textContent == {}", json!(CAMERA)));
    };
    browser.drag(LEFT_BUTTON, 100);
    shows(r"position = \[-\d.*\nlook_at = \[0.5, 0.5, 1\]");
    go_back();
    browser.drag(MIDDLE_BUTTON, 100);
    shows(r"position = \[(-[\d.]+), 0.5, 6\]\nlook_at = \[\1, 0.5, 1\]");
    go_back();
    browser.turn_wheel(-500);
    shows(r"position = \[0.5, 0.5, 3.5\]");

    browser.post("/permissions", json!({ "descriptor": { "name": "clipboard-read" }, "state": "granted" }));
    browser.click("#copy-camera");
    browser.wait_for("$('copy-camera').textContent == 'Copied'");
    assert_eq!(browser.evaluate("navigator.clipboard.readText()"), CAMERA.replace("6]", "3.5]"));

    browser.click("#frame-all");
    shows(r"look_at = \[1.5, 0.5, 0.5\]");
    go_back();
    browser.drag(LEFT_BUTTON, 0);
    browser.wait_for(&format!("$('picked-copy').textContent == {}", json!(MIDDLE_NAME)));
    assert_eq!(browser.evaluate("$('camera').textContent"), CAMERA);
    browser.click("#focus");
    browser.drag(LEFT_BUTTON, 0);
    browser.wait_for("$('camera-kind').textContent == 'moved' && $('picked-depth').textContent == '5'");
    go_back();
}

fn scrubs_and_plays(browser: &Browser, view: &View) {
    browser.click("#timeline");
    view.finished_when(|caption| caption["frame"] == 15 || caption["frame"] == 16);
    browser.click("#play");
    browser.wait_for("$('frame').value < 15");
    browser.click("#play");
    // WebDriver's code for the Home key.
    browser.act_on("#timeline", "value", json!({ "text": "\u{E011}" }));
    browser.wait_for("$('frame').value == 1");
    view.finished_when(|caption| caption["frame"] == 1);
}

#[test]
#[ignore = "needs Chromium and ChromeDriver"]
fn an_artist_can_use_the_page_through_a_tunnel() {
    const MIDDLE: [u32; 2] = [80, 45];
    let studio = studio();
    let middle_of =
        |flags: &str| rendered(&studio, &format!("shot.toml --frames 1{flags}")).get_pixel(80, 45).0;
    let view = View::open(&studio, "shot.toml");
    let browser = Browser::start(&studio.path("profile"));
    browser
        .post("/url", json!({ "url": format!("http://127.0.0.1:{}/{}/", tunnel_to(view.port), view.token) }));
    browser.wait_for_pixel(MIDDLE, middle_of(""));

    moves_the_camera(&browser);
    scrubs_and_plays(&browser, &view);

    browser.click("#look [value=normal]");
    browser.wait_for_pixel(MIDDLE, [128, 128, 255]);
    browser.click("#look [value=levels]");
    browser.wait_for("$('legend').innerText.includes('Finest cage: 1')");
    browser.click("#look [value=beauty]");
    browser.click("#view [value=aces]");
    // That is Ctrl-A, the letting go of Ctrl, and then Enter.
    browser.act_on("#exposure", "value", json!({ "text": "\u{E009}a\u{E000}-1\u{E007}" }));
    let graded = middle_of(" --view aces --exposure=-1");
    browser.wait_for_pixel(MIDDLE, graded);

    studio.write("shot.toml", shot_with(CAMERA).replace("intensity", "'<img src=y>'"));
    browser.wait_for("$('mistake').innerText.includes('<img src=y>') && !$('mistake').hidden");
    browser.wait_for_pixel(MIDDLE, graded);
    studio.write("shot.toml", shot_with(CAMERA).replace("intensity = 2", "intensity = 9"));
    browser.wait_for_pixel(MIDDLE, middle_of(" --view aces --exposure=-1"));
    browser.wait_for("$('mistake').hidden");

    // No name has become an element, and the page has had no error and broken no rule of its policy.
    assert_eq!(browser.evaluate("document.images.length"), 1);
    assert_eq!(browser.post("/se/log", json!({ "type": "browser" })), json!([]));
}
