//! Gives the beauty and each pass colours that an eye can read.
//!
//! Light goes through the view transform. Data is stretched over the range that the picture has, which its legend gives.

use super::look::Look;
use super::protocol::{Caption, LegendEntry};
use crate::compile::MATTE_LAYERS;
use crate::layout::BACKGROUND_DEPTH;
use crate::output::{FrameImage, PreviewTransform};
use crate::random::Random;
use crate::renderer::denoise::RAW_CHANNELS;
use crate::scene::{Pass, Size};
use glam::{Vec2, Vec3};
use image::RgbImage;
use rayon::prelude::*;

const BLACK: [u8; 3] = [0; 3];
const WHITE: [u8; 3] = [255; 3];
/// The squares that show through a clear picture: how many fit in its height, and their two greys.
const CHECKER_ROWS: usize = 36;
const CHECKER_GREYS: [f32; 2] = [0.16, 0.22];
/// A range leaves out this share of the values at each end, so that a few far pixels do not flatten the rest.
const OUTLIERS: f32 = 0.01;
/// The farthest surface has this grey, so that it stands out from the environment.
const FAR_GREY: f32 = 0.1;

pub fn to_bytes(color: Vec3) -> [u8; 3] {
    color.to_array().map(|value| (value * 255.0).round() as u8)
}

/// A picture with a colour from 0 to 1 for each pixel.
pub fn picture_of(size: Size, color: impl Fn(usize) -> Vec3 + Sync) -> RgbImage {
    let pixels = (0..size.width as usize * size.height as usize).into_par_iter();
    let texels: Vec<[u8; 3]> = pixels.map(|pixel| to_bytes(color(pixel))).collect();
    RgbImage::from_raw(size.width, size.height, texels.into_flattened()).expect("it has that size")
}

/// A bright colour that tells one number from its neighbours.
pub fn color_of_id(id: u64) -> Vec3 {
    let mut random = Random::new(id, 0);
    Vec3::from_array(std::array::from_fn(|_| random.range(0.25, 1.0)))
}

/// The range of most of some values. It is never empty.
fn usual_range(values: impl Iterator<Item = f32>) -> [f32; 2] {
    let mut values = Vec::from_iter(values.filter(|value| value.is_finite()));
    let Some(last) = values.len().checked_sub(1) else { return [0.0, 1.0] };
    let outliers = (last as f32 * OUTLIERS) as usize;
    let [low, high] =
        [outliers, last - outliers].map(|rank| *values.select_nth_unstable_by(rank, f32::total_cmp).1);
    [low, high.max(low.next_up())]
}

fn beauty(image: &FrameImage, transform: &PreviewTransform) -> RgbImage {
    let shown = transform.picture(image);
    let texels: &[[u8; 4]] = shown.as_chunks().0;
    let width = image.size.width as usize;
    let square = |place: usize| place * CHECKER_ROWS / image.size.height as usize;
    picture_of(image.size, |pixel| {
        let [red, green, blue, alpha] = texels[pixel].map(|byte| f32::from(byte) / 255.0);
        let grey = CHECKER_GREYS[(square(pixel % width) + square(pixel / width)) % 2];
        Vec3::splat(grey).lerp(Vec3::new(red, green, blue), alpha)
    })
}

/// One pass of a frame, on its way to being a picture.
struct PassPainter<'a> {
    image: &'a FrameImage,
    caption: &'a mut Caption,
}

impl<'a> PassPainter<'a> {
    fn channel(&self, name: &str) -> &'a [f32] {
        self.image.channel(name).expect("the frame was rendered with this pass")
    }

    fn vectors(&self, layer: &str) -> Vec<Vec3> {
        let names = ["X", "Y", "Z"].map(|axis| format!("{layer}.{axis}"));
        self.image
            .vectors(names.each_ref().map(String::as_str))
            .expect("the frame was rendered with this pass")
    }

    fn explain(&mut self, color: [u8; 3], label: impl Into<String>) {
        self.caption.legend.push(LegendEntry::new(color, label));
    }

    /// Lists the layers that the pass has, and returns the one that is asked for.
    fn choose(&mut self, layers: impl IntoIterator<Item = impl Into<String>>) -> Option<String> {
        let layers = Vec::from_iter(layers.into_iter().map(Into::into));
        let has_color =
            |layer: &&String| self.image.layer(layer).into_iter().flatten().any(|color| color != Vec3::ZERO);
        let asked = layers.iter().find(|&layer| *layer == self.caption.display.layer);
        self.caption.layer = asked.or_else(|| layers.iter().find(has_color)).or(layers.first()).cloned();
        self.caption.layers = layers;
        self.caption.layer.clone()
    }

    fn depth(&mut self) -> RgbImage {
        let depths = self.channel("Z");
        let is_surface = |depth: f32| depth > 0.0 && depth != BACKGROUND_DEPTH;
        let [near, far] =
            usual_range(depths.iter().filter(|&&depth| is_surface(depth)).map(|depth| depth.ln()));
        self.explain(WHITE, format!("{:.2} or nearer", near.exp()));
        self.explain(to_bytes(Vec3::splat(FAR_GREY)), format!("{:.2} or farther", far.exp()));
        picture_of(self.image.size, |pixel| {
            let farness = ((depths[pixel].ln() - near) / (far - near)).clamp(0.0, 1.0);
            Vec3::splat(if is_surface(depths[pixel]) { 1.0 - (1.0 - FAR_GREY) * farness } else { 0.0 })
        })
    }

    fn position(&mut self) -> RgbImage {
        let points = self.vectors("P");
        let on_surfaces = || points.iter().filter(|&&point| point != Vec3::ZERO);
        let ranges = [0, 1, 2].map(|axis| usual_range(on_surfaces().map(|point| point[axis])));
        for ((name, color), [low, high]) in ["X", "Y", "Z"].into_iter().zip(Vec3::AXES).zip(ranges) {
            self.explain(to_bytes(color), format!("{name} from {low:.2} to {high:.2}"));
        }
        let [low, high] = [0, 1].map(|end| Vec3::from_array(ranges.map(|range| range[end])));
        picture_of(self.image.size, |pixel| {
            if points[pixel] == Vec3::ZERO { Vec3::ZERO } else { (points[pixel] - low) / (high - low) }
        })
    }

    fn motion(&mut self) -> RgbImage {
        let layer = self.choose(Pass::Motion.info().layers.iter().copied()).expect("motion has layers");
        let [rightwards, upwards] = ["u", "v"].map(|component| self.channel(&format!("{layer}.{component}")));
        let shift = |pixel: usize| Vec2::new(rightwards[pixel], upwards[pixel]);
        let [_, most] = usual_range((0..rightwards.len()).map(|pixel| shift(pixel).length()));
        let color = |shift: Vec2| (0.5 + 0.5 * (shift / most)).extend(0.5);
        self.explain(to_bytes(color(Vec2::X * most)), format!("{most:.2} pixels right"));
        self.explain(to_bytes(color(Vec2::Y * most)), format!("{most:.2} pixels up"));
        picture_of(self.image.size, |pixel| color(shift(pixel)))
    }

    fn samples(&mut self) -> RgbImage {
        let counts = self.channel("samples");
        let most = self.image.samples;
        self.explain(WHITE, format!("{most} samples"));
        picture_of(self.image.size, |pixel| Vec3::splat(counts[pixel] / most as f32))
    }

    /// Mixes a colour for each id by its coverage.
    fn cryptomatte(&mut self) -> RgbImage {
        let layer = self.choose(MATTE_LAYERS).expect("Cryptomatte has layers");
        let channels =
            Vec::from_iter(self.image.channels.iter().filter(|channel| channel.name.starts_with(&layer)));
        picture_of(self.image.size, |pixel| {
            let ranks = channels.chunks(2).map(|rank| (rank[0].values[pixel], rank[1].values[pixel]));
            let covering = ranks.take_while(|&(_, coverage)| coverage > 0.0);
            covering.map(|(id, coverage)| color_of_id(id.to_bits().into()) * coverage).sum()
        })
    }

    /// A pass whose layers are colours.
    fn colors(&mut self, pass: Pass, transform: &PreviewTransform) -> RgbImage {
        // A film that is to be denoised has more layers than were asked for.
        let is_own = |layer: &&str| {
            let for_denoiser = [Pass::Shadow, Pass::Aerial].into_iter().filter(|&other| other != pass);
            !for_denoiser.map(|other| other.info().name).any(|name| name == *layer)
        };
        let reds =
            self.image.channels.iter().map(|channel| &channel.name).filter(|&name| name != RAW_CHANNELS[0]);
        let layers = reds.filter_map(|name| name.strip_suffix(".R")).filter(is_own);
        let Some(colors) = self.choose(layers).and_then(|layer| self.image.layer(&layer)) else {
            self.explain(BLACK, "The shot has nothing in this pass");
            return picture_of(self.image.size, |_| Vec3::ZERO);
        };
        let pixels = colors.into_iter().map(|color| color.extend(1.0)).collect();
        beauty(&FrameImage { pixels, ..FrameImage::blank(self.image.size) }, transform)
    }

    fn paint(&mut self, pass: Pass, transform: &PreviewTransform) -> RgbImage {
        match pass {
            Pass::Depth => self.depth(),
            Pass::Position => self.position(),
            Pass::Motion => self.motion(),
            Pass::Samples => self.samples(),
            Pass::Cryptomatte => self.cryptomatte(),
            Pass::Normal => {
                let normals = self.vectors("N");
                picture_of(self.image.size, |pixel| 0.5 + 0.5 * normals[pixel])
            }
            Pass::Tet => {
                let tets = self.channel("tet");
                let color = |tet: f32| if tet < 0.0 { Vec3::ZERO } else { color_of_id(tet as u64) };
                picture_of(self.image.size, |pixel| color(tets[pixel]))
            }
            Pass::Albedo | Pass::Variance | Pass::Splits | Pass::Lights | Pass::Shadow | Pass::Aerial => {
                self.colors(pass, transform)
            }
        }
    }
}

/// Paints what a caption says that a frame is to show, and adds the layers and the legend to that.
pub fn paint(image: &FrameImage, transform: &PreviewTransform, caption: &mut Caption) -> RgbImage {
    match caption.look {
        Look::Pass(pass) => PassPainter { image, caption }.paint(pass, transform),
        Look::Alpha => picture_of(image.size, |pixel| Vec3::splat(image.pixels[pixel].w)),
        _ => beauty(image, transform),
    }
}
