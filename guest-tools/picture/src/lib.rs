//! Makes a picture fit for a model's API, which refuses every later turn of a conversation once it holds a broken,
//! mislabelled or oversized one. Pictures are decoded here, inside the sandbox, and never by the host.

use std::io::Cursor;

use image::codecs::jpeg::JpegEncoder;
use image::{DynamicImage, ImageDecoder, ImageFormat, ImageReader, ImageResult, Limits, Rgb, RgbImage, Rgba, imageops};
use toolmoat_sdk::{Image, Output, context};

/// What model APIs take: 5 MiB once it is base64, and 8,000 pixels on a side.
const MAX_BYTES: usize = (5 << 20) / 4 * 3;
const MAX_SIDE: u32 = 8000;
/// The pixels of a picture that had to be encoded again. Models see no more than this.
const MAX_PIXELS: f64 = 4e6;
const QUALITY: u8 = 85;

/// The picture in `bytes`, labelled by what it really is, and with a note if it was scaled down.
///
/// The error completes "it is ". `None` if the bytes are not PNG, JPEG, GIF or WebP.
pub fn show(bytes: Vec<u8>) -> Option<Result<Output, &'static str>> {
    let format = image::guess_format(&bytes).ok().filter(|format| format.reading_enabled())?;
    Some(match scaled(&bytes, format) {
        Ok(None) => Ok(Output::new().image(Image::new(format.to_mime_type(), bytes))),
        Ok(Some((jpeg, note))) => Ok(Output::new().image(Image::new("image/jpeg", jpeg)).text(note)),
        Err(image::ImageError::Limits(_)) => Err("an image too large to decode within the `memory` limit"),
        Err(_) => Err("a damaged image"),
    })
}

/// Decodes the picture. If it is too large as it is, returns a smaller one and a note.
fn scaled(bytes: &[u8], format: ImageFormat) -> ImageResult<Option<(Vec<u8>, String)>> {
    let mut limits = Limits::default();
    limits.max_alloc = context::limit("memory").map(|memory| (memory / 4 * 3).saturating_sub(2 * bytes.len() as u64));
    let mut reader = ImageReader::with_format(Cursor::new(bytes), format);
    reader.limits(limits.clone());
    let mut decoder = reader.into_decoder()?;
    let ((width, height), orientation) = (decoder.dimensions(), decoder.orientation()?);
    let fits = bytes.len() <= MAX_BYTES && width.max(height) <= MAX_SIDE;
    let pixels = u64::from(width) * u64::from(height);
    limits.reserve(decoder.total_bytes().saturating_add(if fits { 0 } else { pixels.saturating_mul(4) }))?;
    let decoded = DynamicImage::from_decoder(decoder)?;
    if fits {
        return Ok(None);
    }

    let full = decoded.into_rgba8();
    let mut scale =
        (MAX_PIXELS / pixels as f64).sqrt().min(f64::from(MAX_SIDE) / f64::from(width.max(height))).min(1.0);
    loop {
        let [across, down] = [width, height].map(|side| ((f64::from(side) * scale) as u32).max(1));
        let small = imageops::thumbnail(&full, across, down);
        let mut small = DynamicImage::from(RgbImage::from_fn(across, down, |x, y| on_white(*small.get_pixel(x, y))));
        small.apply_orientation(orientation);
        let mut jpeg = Vec::new();
        JpegEncoder::new_with_quality(&mut jpeg, QUALITY).encode_image(&small.into_rgb8())?;
        if jpeg.len() <= MAX_BYTES {
            return Ok(Some((
                jpeg,
                format!("[Reduced from {width} by {height} pixels to a JPEG of {across} by {down}.]"),
            )));
        }
        scale *= 0.7;
    }
}

/// JPEG has no transparency.
fn on_white(Rgba([red, green, blue, alpha]): Rgba<u8>) -> Rgb<u8> {
    Rgb([red, green, blue].map(|colour| 255 - (u16::from(255 - colour) * u16::from(alpha) / 255) as u8))
}
