//! Reads a film a few rows at a time, from the host or from the devices that have shared it.

use super::bands;
use crate::device::DeviceArray;
use crate::error::Result;
use crate::output::Film;
use crate::scene::Size;
use glam::Vec4;
use std::borrow::Borrow;
use std::ops::Range;

/// Where a film's sums are.
pub trait FilmSource: Sync {
    /// Fills `sums` with some rows of one plane of a film of this size.
    fn read(&self, size: Size, plane: usize, rows: Range<usize>, sums: &mut [Vec4]) -> Result<()>;
}

impl FilmSource for Film {
    fn read(&self, size: Size, plane: usize, rows: Range<usize>, sums: &mut [Vec4]) -> Result<()> {
        let first = (plane * size.height as usize + rows.start) * size.width as usize;
        sums.copy_from_slice(&self.sums[first..][..sums.len()]);
        Ok(())
    }
}

/// The films of the devices that have taken a frame's rows in turn.
pub struct FilmParts<Part = DeviceArray<Vec4>>(pub Vec<Part>);

impl<Part: Borrow<DeviceArray<Vec4>> + Sync> FilmSource for FilmParts<Part> {
    fn read(&self, size: Size, plane: usize, rows: Range<usize>, sums: &mut [Vec4]) -> Result<()> {
        let [width, height] = [size.width, size.height].map(|side| side as usize);
        if let [whole] = &self.0[..] {
            return whole.borrow().read((plane * height + rows.start) * width, sums);
        }
        // Each of the first rows starts those of another device.
        let step = self.0.len();
        for first_row in rows.clone().take(step) {
            let owner = first_row % step;
            let own_height = (height - owner).div_ceil(step);
            let mut own_sums = vec![Vec4::ZERO; (rows.end - first_row).div_ceil(step) * width];
            self.0[owner].borrow().read((plane * own_height + first_row / step) * width, &mut own_sums)?;
            let own_rows = sums.chunks_mut(width).skip(first_row - rows.start).step_by(step);
            for (row, read) in own_rows.zip(own_sums.chunks(width)) {
                row.copy_from_slice(read);
            }
        }
        Ok(())
    }
}

impl FilmParts<&DeviceArray<Vec4>> {
    /// All the sums of a film of this size, plane after plane.
    pub fn read_all(&self, size: Size) -> Result<Vec<Vec4>> {
        let mut sums: Vec<Vec4> = bytemuck::zeroed_vec(self.0.iter().map(|part| part.count()).sum());
        let planes = sums.chunks_mut(size.width as usize * size.height as usize);
        bands::for_each(size, planes.map(bytemuck::cast_slice_mut).collect(), |rows, planes| {
            let mut planes = planes.iter_mut().map(|plane| bytemuck::cast_slice_mut(plane)).enumerate();
            planes.try_for_each(|(plane, sums)| self.read(size, plane, rows.clone(), sums))
        })?;
        Ok(sums)
    }
}
