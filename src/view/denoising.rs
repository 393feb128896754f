//! Denoises pictures on a thread of its own, since Open Image Denoise can take seconds.

use super::board::{Board, Plate, PlateContent};
use super::mailbox::{Mailbox, Message};
use super::protocol::Caption;
use crate::device::{Denoiser, Device};
use crate::error::Result;
use crate::renderer::PictureSoFar;
use crate::scene::{Denoise, Settings, Size};
use std::sync::{Arc, mpsc};

/// A picture to denoise, and then to show.
pub struct NoisyPlate {
    pub picture: PictureSoFar,
    pub settings: Settings,
    pub caption: Caption,
}

/// A denoiser, with what it was started for.
type Started = ((Denoise, Size), Option<Box<dyn Denoiser>>);

fn denoise(noisy: NoisyPlate, device: &Device, started: &mut Option<Started>) -> Result<Plate> {
    let NoisyPlate { mut picture, settings, caption } = noisy;
    let wanted = (settings.denoise, settings.size);
    started.take_if(|(purpose, _)| *purpose != wanted);
    if started.is_none() {
        *started = Some((wanted, device.denoiser(settings.denoise, settings.size)?));
    }
    if let Some((_, Some(denoiser))) = started {
        picture.denoise(&mut **denoiser)?;
    }
    let content = PlateContent::Frame(picture.into_image(), settings.into());
    Ok(Plate { caption: Caption { is_denoised: true, ..caption }, content })
}

/// Starts the thread. It tells the session when it is done with each picture that it is sent.
pub fn start(device: Device, board: Arc<Board>, mailbox: &Mailbox) -> Result<mpsc::Sender<NoisyPlate>> {
    let (sender, receiver) = mpsc::channel();
    let session = mailbox.clone();
    mailbox.spawn(move || {
        let mut started = None;
        for noisy in receiver {
            let outcome = denoise(noisy, &device, &mut started).map(|plate| board.offer_plate(plate));
            session.send(Message::Denoised(outcome));
        }
    })?;
    Ok(sender)
}
