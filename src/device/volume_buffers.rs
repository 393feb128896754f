//! The volumes of the last pose, on a device.

use super::buffer::Buffer;
use super::uploads::Uploads;
use crate::compile::Pose;
use crate::error::Result;
use crate::layout::{self, Media};

/// The records of a pose's volumes, and their grids. A grid stays for as long as frames go on using it.
pub struct VolumeBuffers<B: Buffer> {
    records: B,
    grids: Uploads<B>,
}

impl<B: Buffer> VolumeBuffers<B> {
    pub fn new(memory: &B::Memory) -> Result<Self> {
        Ok(Self { records: B::zeroed(memory, 0)?, grids: Uploads::new(memory) })
    }

    /// Uploads a pose's volumes, and returns its media with them.
    pub fn write(&mut self, memory: &B::Memory, pose: &Pose) -> Result<Media> {
        // A pose that is only traced has none, and leaves the grids for the next that is sampled.
        if pose.volumes.is_empty() {
            return Ok(pose.media);
        }
        let grids = pose.volumes.iter().flat_map(|volume| &volume.grids);
        self.grids.keep_only(grids.flat_map(|grid| [grid.cells.contents(), grid.bricks.contents()]));

        let mut records = Vec::new();
        for volume in &pose.volumes {
            let mut record = volume.record;
            for (grid, tables) in [&mut record.density, &mut record.emission].into_iter().zip(&volume.grids) {
                grid.cells = self.grids.table(&tables.cells)?;
                grid.bricks = self.grids.table(&tables.bricks)?;
            }
            records.push(record);
        }
        if self.records.bytes() < size_of_val(&records[..]) {
            self.records = B::array::<layout::Volume>(memory, records.len() as u64)?;
        }
        self.records.write(0, &records)?;
        Ok(Media { volumes: self.records.pointer(), volume_count: records.len() as u32, ..pose.media })
    }
}
