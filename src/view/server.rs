//! The HTTP server. Every address starts with the token, and none leads to a file.
//!
//! The page pulls: a request for the status or for a picture waits until there is a later one than it has.

use super::board::Board;
use super::guard::{Token, check_host_and_origin};
use super::mailbox::Mailbox;
use super::protocol::{Command, Display};
use crate::error::{Error, Result};
use oxhttp::Server;
use oxhttp::model::header::{CONTENT_TYPE, LOCATION};
use oxhttp::model::{Body, HeaderValue, Method, Request, Response, StatusCode};
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::io::{Cursor, Read};
use std::net::{Ipv4Addr, TcpListener};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

/// A request that has waited this long for news is answered that there is none.
const PATIENCE: Duration = Duration::from_secs(20);
/// A connection that is silent for this long is closed.
const IDLE_LIMIT: Duration = Duration::from_secs(120);
const MAX_CONNECTIONS: usize = 128;
const MAX_REQUEST_BYTES: usize = 4096;
const MAX_EXPOSURE_STOPS: f32 = 50.0;
/// Another program may take a free port between its being found and its being used, so several are tried.
const PORT_TRIES: usize = 5;

const TEXT: &str = "text/plain; charset=utf-8";
const HEADERS: [(&str, &str); 5] = [
    (
        "content-security-policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
         base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'",
    ),
    ("cache-control", "no-store"),
    ("cross-origin-resource-policy", "same-origin"),
    ("referrer-policy", "same-origin"),
    ("x-content-type-options", "nosniff"),
];

/// Where the page is.
#[derive(Clone)]
pub struct Addresses {
    pub port: u16,
    pub page: String,
    /// It leads to the page, but only once. So it may stand in a browser's command line, which other users can read.
    pub launch: String,
}

/// Why a request is not served.
struct Refusal(StatusCode, String);

fn bad_request(cause: impl ToString) -> Refusal {
    Refusal(StatusCode::BAD_REQUEST, cause.to_string())
}

fn response(content_type: &'static str, body: impl Into<Body>) -> Response<Body> {
    let mut response = Response::new(body.into());
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(content_type));
    response
}

fn with_status(status: StatusCode, mut response: Response<Body>) -> Response<Body> {
    *response.status_mut() = status;
    response
}

fn no_content() -> Response<Body> {
    with_status(StatusCode::NO_CONTENT, Response::new(Body::empty()))
}

/// A value as one line of JSON.
fn json_line(value: &impl Serialize) -> Vec<u8> {
    let mut line = serde_json::to_vec(value).expect("the protocol's types make JSON");
    line.push(b'\n');
    line
}

/// A value with its place among those of its kind.
#[derive(Serialize)]
struct Numbered<T> {
    serial: u64,
    #[serde(flatten)]
    value: T,
}

fn read_json<T: DeserializeOwned>(request: &mut Request<Body>) -> Result<T, Refusal> {
    let mut bytes = Vec::new();
    request.body_mut().take(MAX_REQUEST_BYTES as u64 + 1).read_to_end(&mut bytes).map_err(bad_request)?;
    if bytes.len() > MAX_REQUEST_BYTES {
        let cause = format!("a request has at most {MAX_REQUEST_BYTES} bytes");
        return Err(Refusal(StatusCode::PAYLOAD_TOO_LARGE, cause));
    }
    serde_json::from_slice(&bytes).map_err(bad_request)
}

/// The number of the last status or picture that the page has.
fn serial_in(request: &Request<Body>) -> Result<u64, Refusal> {
    let Some(query) = request.uri().query() else { return Ok(0) };
    let serial = query.strip_prefix("after=").and_then(|number| number.parse().ok());
    serial.ok_or_else(|| bad_request("expected ?after=NUMBER"))
}

struct Site {
    token: Token,
    launch_token: Token,
    is_launched: AtomicBool,
    board: Arc<Board>,
    mailbox: Mailbox,
}

impl Site {
    fn status(&self, after: u64) -> Response<Body> {
        let Some((serial, value)) = self.board.status_after(after, PATIENCE) else { return no_content() };
        response("application/json", json_line(&Numbered { serial, value }))
    }

    /// A line of JSON with the picture's caption, and then its JPEG.
    fn picture(&self, after: u64) -> Response<Body> {
        let Some(picture) = self.board.picture_after(after, PATIENCE) else { return no_content() };
        let mut body = json_line(&Numbered { serial: picture.serial, value: &picture.caption });
        body.extend_from_slice(&picture.jpeg);
        response("application/octet-stream", body)
    }

    /// The picture as it stands, with no loss.
    fn png(&self) -> Response<Body> {
        let Some(picture) = self.board.picture_after(0, PATIENCE) else { return no_content() };
        let mut png = Cursor::new(Vec::new());
        picture.colors.write_to(&mut png, image::ImageFormat::Png).expect("memory can be written");
        response("image/png", png.into_inner())
    }

    fn command(&self, command: Command) -> Result<Response<Body>, Refusal> {
        let reply = self.mailbox.ask(command).map_err(bad_request)?;
        Ok(response("application/json", json_line(&reply)))
    }

    fn set_display(&self, display: Display) -> Result<Response<Body>, Refusal> {
        if display.exposure.abs() > MAX_EXPOSURE_STOPS {
            return Err(bad_request(format!("the exposure must be within ±{MAX_EXPOSURE_STOPS} stops")));
        }
        self.board.update_status(|status| {
            if !status.views.contains(&display.view) {
                return Err(bad_request(format!("the view must be one of {}", status.views.join(", "))));
            }
            status.display = display;
            Ok(no_content())
        })
    }

    fn redirect_to_page(&self) -> Response<Body> {
        let mut response = with_status(StatusCode::SEE_OTHER, response(TEXT, ""));
        let path = HeaderValue::try_from(format!("/{}/", self.token.text())).expect("a token is plain text");
        response.headers_mut().insert(LOCATION, path);
        response
    }

    fn route(&self, request: &mut Request<Body>) -> Result<Response<Body>, Refusal> {
        let forbidden = |cause: &str| Refusal(StatusCode::FORBIDDEN, cause.into());
        check_host_and_origin(request).map_err(forbidden)?;
        let path = request.uri().path().trim_start_matches('/').to_owned();
        if self.token.is(&path) || (self.launch_token.is(&path) && !self.is_launched.swap(true, Relaxed)) {
            return Ok(self.redirect_to_page());
        }
        let Some((_, name)) = path.split_once('/').filter(|(token, _)| self.token.is(token)) else {
            return Err(forbidden("the token is wrong; open the whole address that `tetrace view` printed"));
        };
        Ok(match (request.method().clone(), name) {
            (Method::GET, "") => response("text/html; charset=utf-8", include_str!("page/index.html")),
            (Method::GET, "view.css") => response("text/css; charset=utf-8", include_str!("page/view.css")),
            (Method::GET, "view.js") => {
                response("text/javascript; charset=utf-8", include_str!("page/view.js"))
            }
            (Method::GET, "icon.svg") => response("image/svg+xml", include_str!("page/icon.svg")),
            (Method::GET, "status") => self.status(serial_in(request)?),
            (Method::GET, "picture") => self.picture(serial_in(request)?),
            (Method::GET, "picture.png") => self.png(),
            (Method::POST, "command") => self.command(read_json(request)?)?,
            (Method::POST, "display") => self.set_display(read_json(request)?)?,
            _ => return Err(Refusal(StatusCode::NOT_FOUND, "the view has nothing at this address".into())),
        })
    }

    fn respond(&self, request: &mut Request<Body>) -> Response<Body> {
        let refuse = |Refusal(status, cause)| with_status(status, response(TEXT, cause));
        let mut response = self.route(request).unwrap_or_else(refuse);
        for (name, value) in HEADERS {
            response.headers_mut().insert(name, HeaderValue::from_static(value));
        }
        response
    }
}

/// Serves on this port, or else on one that is free, and returns which.
fn serve(site: &Arc<Site>, port: Option<u16>) -> std::io::Result<u16> {
    let port = match port {
        Some(port) => port,
        None => TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?.local_addr()?.port(),
    };
    let site = site.clone();
    Server::new(move |request| site.respond(request))
        .bind((Ipv4Addr::LOCALHOST, port))
        .with_global_timeout(IDLE_LIMIT)
        .with_max_concurrent_connections(MAX_CONNECTIONS)
        .spawn()?;
    Ok(port)
}

/// Starts the server, whose threads last as long as the process.
pub fn start(port: Option<u16>, board: &Arc<Board>, mailbox: &Mailbox) -> Result<Addresses> {
    let site = Arc::new(Site {
        token: Token::new()?,
        launch_token: Token::new()?,
        is_launched: AtomicBool::new(false),
        board: board.clone(),
        mailbox: mailbox.clone(),
    });
    let served = (1..PORT_TRIES).fold(serve(&site, port), |served, _| served.or_else(|_| serve(&site, port)));
    let port = served.map_err(|cause| match port {
        Some(port) => {
            Error::Usage(format!("port {port} cannot be used: {cause}; give --port another, or omit it"))
        }
        None => Error::Device(format!("no port of 127.0.0.1 can be used: {cause}")),
    })?;
    let address = |token: &Token| format!("http://{}:{port}/{}", Ipv4Addr::LOCALHOST, token.text());
    Ok(Addresses { port, page: address(&site.token) + "/", launch: address(&site.launch_token) })
}
