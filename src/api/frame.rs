//! A rendered frame in memory.

use super::Error;
use crate::loader::Loader;
use crate::output::{self, Destination, FrameImage, FrameMetadata, FrameNames};
use std::marker::PhantomData;
use std::path::Path;

/// A rendered picture, with the passes that its shot asks for.
pub struct Frame<'a> {
    image: FrameImage,
    metadata: FrameMetadata,
    /// The loader that has read its shot.
    loader: Loader,
    /// It borrows nothing, but programs name its lifetime.
    scene: PhantomData<&'a ()>,
}

impl Frame<'_> {
    pub(super) fn new(image: FrameImage, metadata: FrameMetadata, loader: Loader) -> Self {
        Self { image, metadata, loader, scene: PhantomData }
    }

    /// The width and the height, with any crop and overscan.
    pub fn size(&self) -> [u32; 2] {
        [self.image.size.width, self.image.size.height]
    }

    /// Linear, premultiplied RGBA, from the top row down.
    pub fn pixels(&self) -> &[[f32; 4]] {
        bytemuck::cast_slice(&self.image.pixels)
    }

    /// Each channel of its passes with its name in an EXR, such as `Z` or `N.X`. The values are in the pixels' order.
    pub fn channels(&self) -> impl Iterator<Item = (&str, &[f32])> {
        self.image.channels.iter().map(|channel| (&channel.name[..], &channel.values[..]))
    }

    /// Writes an `.exr` or a `.png`, whole or not at all. A `####` in its name becomes the frame's number.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        let path = FrameNames::new(path.as_ref(), 1).map_err(Error)?.of(self.metadata.frame);
        output::refuse_clashes([Destination::new("frame", &path)], &self.loader.files()).map_err(Error)?;
        output::write_frame(&path, self.image.clone(), &self.metadata, &self.loader.context.warnings)
            .map_err(Error)
    }
}
