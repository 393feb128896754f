//! The contents of a file that holds one static mesh and no nodes, as OBJ and PLY do.

use super::Ignored;
use super::surface::Surface;
use crate::asset::Asset;

/// A file's faces before they are welded and triangulated. They become a static mesh, or the first frame of a
/// vertex cache.
pub struct MeshFile {
    pub surface: Surface,
    /// The faces' materials and images, with no geometry. If the faces are splats, it is the finished asset.
    pub asset: Asset,
}

impl MeshFile {
    pub fn has_splats(&self) -> bool {
        self.asset.splats().is_some()
    }

    pub fn into_asset(self, ignored: &mut Ignored) -> Result<Asset, String> {
        if self.has_splats() {
            return Ok(self.asset);
        }
        let mesh = self.surface.mesh(ignored)?;
        Ok(self.asset.with_mesh(mesh))
    }
}
