//! Whom the view answers, what it refuses, and how it starts and ends.

use super::{PATIENCE, View, http, studio};
use serde_json::json;
use std::net::{Ipv4Addr, TcpListener};
use std::os::unix::fs::PermissionsExt;
use std::process::Command;
use std::time::{Duration, Instant};

const HOST: &str = "Host: 127.0.0.1";
const MOVE: &str = r#"{"do": "move", "dolly": 1}"#;

#[test]
fn it_listens_on_the_loopback_address_alone() {
    let studio = studio();
    let view = View::open(&studio, "shot.toml");
    let tables =
        ["tcp", "tcp6"].map(|name| std::fs::read_to_string(format!("/proc/net/{name}")).unwrap_or_default());
    let rows =
        tables.iter().flat_map(|table| table.lines()).map(|row| Vec::from_iter(row.split_whitespace()));
    let port = format!(":{:04X}", view.port);
    let listening = rows.filter(|row| row[1].ends_with(&port) && row[3] == "0A");
    assert_eq!(Vec::from_iter(listening.map(|row| row[1])), [format!("0100007F{port}")]);
}

#[test]
fn every_address_needs_the_token_a_local_host_and_the_pages_own_origin() {
    let studio = studio();
    let view = View::open(&studio, "shot.toml");
    let token = &view.token;
    assert!(token.len() == 32 && *token != View::open(&studio, "shot.toml").token);

    let gets =
        ["", "view.js", "view.css", "icon.svg", "status", "picture", "picture.png"].map(|name| ("GET", name));
    for (method, name) in gets.into_iter().chain([("POST", "command"), ("POST", "display")]) {
        let status = |prefix: &str, headers: &[&str]| {
            http::request(view.port, &format!("{method} {prefix}/{name}"), headers, MOVE).status
        };
        for wrong in
            [String::new(), format!("/{}", &token[1..]), format!("/{token}0"), format!("/{}", "0".repeat(32))]
        {
            assert_eq!(status(&wrong, &[HOST]), 403, "{wrong}/{name}");
        }
        for headers in [
            &["Host: studio.example"][..],
            &["Host: 127.0.0.1.example:80"],
            &["Host: localhost:80@studio.example"],
            &[HOST, "Origin: http://studio.example"],
            &[HOST, "Origin: null"],
            &["Host: 127.0.0.1:8000", "Origin: http://127.0.0.1:8001"],
        ] {
            assert_eq!(status(&format!("/{token}"), headers), 403, "{name}: {headers:?}");
        }
        assert_eq!(status(&format!("http://127.0.0.1/{token}"), &["Host: studio.example"]), 403);
    }
    assert_eq!(view.status()["is_camera_free"], false);

    // The near end of a tunnel may have any port.
    let through_tunnel = ["Host: localhost:9", "Origin: http://localhost:9"];
    assert_eq!(
        http::request(view.port, &format!("POST /{token}/command"), &through_tunnel, MOVE).status,
        200
    );
    assert_eq!(view.status()["is_camera_free"], true);
}

#[test]
fn it_serves_no_files_and_its_page_may_load_nothing_else() {
    let studio = studio();
    let view = View::open(&studio, "shot.toml");
    let absolute = studio.path("shot.toml").display().to_string();
    for name in
        ["shot.toml", "cube.obj", "../shot.toml", "%2e%2e/shot.toml", "view.js/../cube.obj", &absolute]
    {
        assert_eq!(view.request("GET", name, "").status, 404, "{name}");
    }
    let page = view.request("GET", "", "");
    let policy = page.header("content-security-policy").unwrap();
    assert!(policy.starts_with("default-src 'none';") && !policy.contains("unsafe"), "{policy}");
    assert_eq!(page.header("x-content-type-options"), Some("nosniff"));
}

#[test]
fn a_bad_request_is_refused_with_its_cause_and_changes_nothing() {
    let studio = studio();
    let view = View::open(&studio, "shot.toml");
    let before = view.finished();
    let long = format!("{}{MOVE}", " ".repeat(5000));
    for (name, body, status, words) in [
        ("command", "{", 400, "EOF"),
        ("command", r#"{"do": "open", "file": "cube.obj"}"#, 400, "unknown variant `open`"),
        ("command", r#"{"do": "move", "dolly": 1e300}"#, 400, "must be within"),
        ("command", r#"{"do": "pick", "at": [2, 0]}"#, 400, "from 0 to 1"),
        ("command", r#"{"do": "frame", "frame": 31}"#, 400, "the frames are 1 to 30"),
        ("command", &long, 413, "at most 4096 bytes"),
        ("display", r#"{"exposure": 1e9, "view": "srgb", "layer": ""}"#, 400, "exposure"),
        ("display", r#"{"exposure": 0, "view": "cube.obj", "layer": ""}"#, 400, "one of srgb, aces"),
    ] {
        let answer = view.request("POST", name, body);
        assert!(answer.status == status && answer.text().contains(words), "{body}: {}", answer.text());
    }
    assert!(view.finished_when(|caption| caption["change"] == 0).0 == before);

    // However far it is dollied, the camera can come back.
    for dolly in [1e4, -1e4] {
        view.request("POST", "command", &json!({ "do": "move", "dolly": dolly }).to_string());
    }
    assert!(view.after(json!({ "do": "shot_camera" })).0 == before);
}

#[test]
fn the_browser_is_started_with_an_address_that_works_once() {
    let studio = studio();
    studio.write("browser", "#!/bin/sh\necho \"$1\" > address.new && mv address.new address\n");
    std::fs::set_permissions(studio.path("browser"), std::fs::Permissions::from_mode(0o755)).unwrap();
    let mut command = studio.command("view shot.toml");
    command.env("BROWSER", studio.path("browser"));
    let view = View::start(command);
    let start = Instant::now();
    while !studio.path("address").exists() {
        assert!(start.elapsed() < PATIENCE);
        std::thread::sleep(Duration::from_millis(10));
    }

    let address = studio.read_text("address");
    let path = address.trim().strip_prefix(&format!("http://127.0.0.1:{}", view.port)).unwrap();
    assert!(!path.contains(&view.token));
    let open = || http::request(view.port, &format!("GET {path}"), &[HOST], "");
    assert_eq!(open().header("location"), Some(&*format!("/{}/", view.token)));
    assert_eq!(open().status, 403);
}

#[test]
fn it_fails_as_other_commands_do_and_ends_on_an_interrupt() {
    let studio = studio();
    studio.says("view --no-browser absent.toml", 3, "absent.toml");
    studio.says("view --no-browser shot.toml --device cuda", 5, "NVIDIA");
    let taken = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
    let port = taken.local_addr().unwrap().port();
    studio.says(
        &format!("view --no-browser shot.toml --port {port}"),
        2,
        &format!("port {port} cannot be used"),
    );

    let mut view = View::open(&studio, "shot.toml --spp 1000000");
    view.await_news("picture", |caption| caption["is_draft"] == false);
    let interrupt = Command::new("sh").args(["-c", &format!("kill -INT {}", view.process.id())]).status();
    assert!(interrupt.unwrap().success());
    assert_eq!(view.process.wait().unwrap().code(), Some(130));
}
