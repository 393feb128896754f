//! Packs and compresses an EXR's blocks of scan lines side by side, and writes them in order.

use exr::block::chunk::{Chunk, CompressedBlock, CompressedScanLineBlock};
use exr::block::writer::ChunksWriter;
use exr::block::{BlockIndex, UncompressedBlock};
use exr::error::Result;
use exr::meta::header::Header;
use exr::prelude::{Compression, f16};
use libdeflater::{CompressionLvl, Compressor};
use std::collections::VecDeque;
use std::io::{Seek, Write};
use std::sync::{Mutex, PoisonError, mpsc};

/// libdeflate's level. The noise in a render leaves little for a slower one to find.
const DEFLATE_LEVEL: i32 = 1;
/// One core in this many is left to the threads that drive cards.
const SPARED_CORES: usize = 8;
/// How many blocks, for each thread, may be made ahead of the one that is next in the file.
const BLOCKS_AHEAD: usize = 2;

/// One channel's values, and how the file stores them.
pub struct StoredChannel<'a> {
    pub values: &'a [f32],
    /// The step from one pixel's value to the next.
    pub stride: usize,
    pub is_half: bool,
}

/// What a thread works in. It is used again, since fresh pages would cost about as much as compressing them.
#[derive(Default)]
pub struct Scratch {
    packed: Vec<u8>,
    differences: Vec<u8>,
    deflated: Vec<u8>,
}

impl Scratch {
    /// One with bytes for `zip` to take.
    pub fn holding(packed: Vec<u8>) -> Self {
        Self { packed, ..Self::default() }
    }
}

/// A colour as a half. A sun's disc is past the greatest, and infinity would spread through a composite.
pub fn narrow(value: f32) -> f16 {
    f16::from_f32(value.min(f16::MAX.to_f32()))
}

/// Adds a block to `bytes`: each channel of its first line, then each of its second, and so on.
fn pack(channels: &[StoredChannel], block: BlockIndex, bytes: &mut Vec<u8>) {
    let width = block.pixel_size.width();
    for line in (block.pixel_position.y()..).take(block.pixel_size.height()) {
        for &StoredChannel { values, stride, is_half } in channels {
            let from_line = &values[line * width * stride..];
            let of_line = from_line.iter().step_by(stride).take(width);
            if is_half {
                bytes.extend(of_line.flat_map(|&value| narrow(value).to_le_bytes()));
            } else if stride == 1 {
                bytes.extend(bytemuck::cast_slice(&from_line[..width]));
            } else {
                bytes.extend(of_line.flat_map(|value| value.to_le_bytes()));
            }
        }
    }
}

/// OpenEXR's ZIP: the even bytes and then the odd ones, each less the one before it, deflated.
///
/// The `exr` crate has this too, with a deflate that is several times slower.
pub fn zip(Scratch { packed, differences, deflated }: &mut Scratch) -> Vec<u8> {
    const BIAS: u8 = 128;
    let (pairs, _) = packed.as_chunks::<2>();
    differences.clear();
    differences.reserve_exact(packed.len());
    // The first byte is stored as it is.
    let mut last = BIAS;
    let difference = |byte: u8, before: u8| byte.wrapping_sub(before).wrapping_add(BIAS);
    for half in 0..2 {
        differences.push(difference(pairs[0][half], last));
        let neighbours = pairs[1..].iter().zip(pairs);
        differences.extend(neighbours.map(|(pair, before)| difference(pair[half], before[half])));
        last = pairs[pairs.len() - 1][half];
    }

    // A block that would be no smaller is stored as it is.
    deflated.resize(packed.len() - 1, 0);
    let level = CompressionLvl::new(DEFLATE_LEVEL).expect("it has that level");
    match Compressor::new(level).zlib_compress(differences, deflated) {
        Ok(length) => deflated[..length].to_vec(),
        Err(_) => packed.clone(),
    }
}

fn compress(
    headers: &[Header],
    channels: &[StoredChannel],
    block: BlockIndex,
    scratch: &mut Scratch,
) -> Result<Chunk> {
    let header = &headers[0];
    scratch.packed.clear();
    scratch.packed.reserve_exact(block.pixel_size.area() * header.channels.bytes_per_pixel);
    pack(channels, block, &mut scratch.packed);
    if header.compression != Compression::ZIP16 {
        let data = std::mem::take(&mut scratch.packed);
        return UncompressedBlock { index: block, data }.compress_to_chunk(headers);
    }
    let y_coordinate = header.own_attributes.layer_position.y() + block.pixel_position.y() as i32;
    let lines = CompressedScanLineBlock { y_coordinate, compressed_pixels_le: zip(scratch) };
    Ok(Chunk { layer_index: 0, compressed_block: CompressedBlock::ScanLine(lines) })
}

/// Writes a file of one part. The channels must be those of the header, in its order.
pub fn write(file: impl Write + Seek, header: Header, channels: &[StoredChannel]) -> Result<()> {
    // It has a pool of its own, since work on the next frame would otherwise queue behind its blocks.
    let cores = rayon::current_num_threads();
    let threads = (cores - cores / SPARED_CORES).min(header.chunk_count);
    let pool = crate::threads::pool(Some(threads));

    exr::block::write(file, [header].into_iter().collect(), true, |meta, writer| {
        let headers = &meta.headers;
        let mut blocks = exr::block::enumerate_ordered_header_block_indices(headers);
        let scratches = Vec::from_iter((0..threads).map(|_| Mutex::<Scratch>::default()));
        let compress_on = |thread: usize, block: BlockIndex| {
            let mut scratch = scratches[thread].lock().unwrap_or_else(PoisonError::into_inner);
            compress(headers, channels, block, &mut scratch)
        };
        let Ok(pool) = pool else {
            return blocks.try_for_each(|(index, block)| writer.write_chunk(index, compress_on(0, block)?));
        };
        pool.in_place_scope(|scope| {
            let mut started = blocks.map(|(index, block)| {
                let (sender, receiver) = mpsc::channel();
                scope.spawn(move |_| {
                    let thread = rayon::current_thread_index().expect("it runs in the pool");
                    let _ = sender.send(compress_on(thread, block));
                });
                (index, receiver)
            });
            let mut under_way = VecDeque::from_iter(started.by_ref().take(BLOCKS_AHEAD * threads));
            while let Some((index, receiver)) = under_way.pop_front() {
                // A task that has panicked sends nothing, and the scope passes its panic on.
                let Ok(chunk) = receiver.recv() else { break };
                under_way.extend(started.next());
                writer.write_chunk(index, chunk?)?;
            }
            Ok(())
        })
    })
}
