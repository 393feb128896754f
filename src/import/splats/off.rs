//! Triangle Splatting's export for game engines: an OFF file of solid triangles, each with one colour.

use crate::asset::{Asset, Splats};
use crate::error::ensure;
use crate::import::obj::{numbers, statements, words};
use crate::import::surface::picked;
use glam::{Vec2, Vec3};

pub fn read(bytes: &[u8]) -> Result<Asset, String> {
    let (mut has_header, mut counts) = (false, None::<[usize; 2]>);
    let (mut points, mut corners, mut colors) = (Vec::new(), Vec::new(), Vec::new());
    statements(bytes, |first, rest| {
        let mut line = format!("{first} {rest}");
        if !std::mem::replace(&mut has_header, true) {
            ensure!(first.to_uppercase().ends_with("OFF"), "it does not start with OFF or COFF");
            line = rest.into();
        }
        let whole = |word: &str| word.parse::<u32>().map_err(|_| format!("`{word}` is not a whole number"));
        let integers = |count: usize| words(&line).take(count).map(whole).collect::<Result<Vec<u32>, _>>();
        match counts {
            None => counts = integers(2)?.first_chunk::<2>().map(|own| own.map(|count| count as usize)),
            Some([vertices, _]) if points.len() < vertices => {
                points.push(Vec3::from(numbers::<3>(&line, 3)?.0))
            }
            Some(_) => {
                let [3, a, b, c] = integers(4)?[..] else { return Err("a splat needs three corners".into()) };
                let [.., red, green, blue] =
                    numbers::<7>(&line, 7).map_err(|cause| format!("a splat needs a colour, but {cause}"))?.0;
                corners.extend(picked(&points, &[a, b, c])?);
                colors.push(Splats::plain(
                    Vec3::new(red, green, blue) / if line.contains('.') { 1.0 } else { 255.0 },
                ));
            }
        }
        Ok(())
    })?;
    let faces = counts.map_or(0, |own| own[1]);
    ensure!(colors.len() == faces, "it has {} faces, and its header says {faces}", colors.len());
    Ok(Splats::asset(corners, vec![Vec2::X; faces], colors))
}
