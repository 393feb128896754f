//! Decides whom the server answers.
//!
//! Any user of the machine can reach the loopback address, and so can any page in the user's browser. The token keeps
//! both out. The host and the origin keep out a page that has learnt it, even one whose name now leads to this machine.

use crate::error::{Error, Result};
use oxhttp::model::header::{HOST, ORIGIN};
use oxhttp::model::{Body, Request};

const TOKEN_BYTES: usize = 16;
const LOOPBACK_NAMES: [&str; 3] = ["127.0.0.1", "localhost", "[::1]"];

/// A secret that cannot be guessed.
pub struct Token(String);

impl Token {
    pub fn new() -> Result<Self> {
        let mut bytes = [0; TOKEN_BYTES];
        getrandom::fill(&mut bytes)
            .map_err(|cause| Error::Device(format!("the system gives no random numbers: {cause}")))?;
        Ok(Self(bytes.map(|byte| format!("{byte:02x}")).concat()))
    }

    pub fn text(&self) -> &str {
        &self.0
    }

    /// Takes as long whichever letters differ.
    pub fn is(&self, text: &str) -> bool {
        let differences = self.0.bytes().zip(text.bytes()).fold(0, |bits, (own, other)| bits | (own ^ other));
        text.len() == self.0.len() && differences == 0
    }
}

/// Whether a host is the loopback address. Its port may be any, since that of a tunnel need not be the server's.
fn is_loopback(host: &str) -> bool {
    let is_port = |port: &str| port.parse::<u16>().is_ok();
    let name = host.rsplit_once(':').filter(|(_, port)| is_port(port)).map_or(host, |(name, _)| name);
    LOOPBACK_NAMES.iter().any(|known| known.eq_ignore_ascii_case(name))
}

/// Says why a request is refused, if it is for another host or from another page.
pub fn check_host_and_origin(request: &Request<Body>) -> Result<(), &'static str> {
    // The address has the header's host, unless the request's first line named one itself.
    let host = request.uri().authority().map_or("", |authority| authority.as_str());
    let mut host_headers = request.headers().get_all(HOST).iter();
    if !is_loopback(host) || host_headers.any(|header| header != host) {
        return Err("the view answers only to 127.0.0.1 and localhost; from elsewhere, use an SSH tunnel");
    }
    let own_origin = format!("http://{host}");
    if request.headers().get_all(ORIGIN).iter().any(|origin| *origin != own_origin) {
        return Err("the view answers only its own page");
    }
    Ok(())
}
