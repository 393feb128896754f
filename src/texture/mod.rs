//! Image files, and the pages that devices read of them.
//!
//! A *plain* image is an 8-bit PNG, JPEG, WebP, TGA or BMP, which is decoded whole and stays on the device. Any other
//! is *paged*: an [`ImageSet`] holds only the headers of its files, and a [`PagedMipMap`] reads a page of one of those when
//! a ray first needs it.

mod file;
mod jpeg;
mod mip_map;
mod openexr;
mod page_builder;
mod page_store;
mod samples;
mod set;
mod source;
mod stored_texels;
mod tiff_chunk;
mod tiff_header;
pub mod udim;
pub mod whole;

pub use file::{FileSpace, FileWrap, ImageFile, Level, SIGNATURE_BYTES, is_paged_format};
pub use mip_map::{Page, PagedMipMap};
pub use page_builder::covered;
pub use page_store::PageStore;
pub use set::{ImageSet, Tile};
pub use source::Source;
