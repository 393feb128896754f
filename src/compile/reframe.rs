//! Shows a compiled scene through another camera or at another size at once, for a viewport that is being moved.

use super::CompiledScene;
use super::device_scene::Revision;
use crate::scene::{Camera, Size};
use std::sync::Arc;

impl CompiledScene {
    /// Replaces the camera, the size of the picture and the shape of its pixels. Any crop must lie within that size.
    ///
    /// The levels of detail and the overlaps stay those of the last camera, so nothing is cooked or clipped. The picture
    /// is a draft until an edit of the camera has them chosen again.
    pub fn reframe(&mut self, camera: Camera, size: Size, pixel_aspect: f64) {
        self.revision = Revision::default();
        let scene = Arc::make_mut(&mut self.scene);
        scene.camera = camera;
        scene.settings.size = size;
        scene.settings.pixel_aspect = pixel_aspect;
    }
}
