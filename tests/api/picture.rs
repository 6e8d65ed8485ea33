//! Pictures for the tools to read.

use std::io::Write;

/// A valid PNG: white, or else noise, which does not compress.
pub fn png(width: u32, height: u32, noise: bool) -> Vec<u8> {
    let (mut rows, mut rng) =
        (flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::fast()), fastrand::Rng::with_seed(1));
    for _ in 0..height {
        let mut row = vec![255; 1 + 3 * width as usize];
        if noise {
            rng.fill(&mut row);
        }
        row[0] = 0;
        rows.write_all(&row).unwrap();
    }
    let header = [&width.to_be_bytes()[..], &height.to_be_bytes(), &[8, 2, 0, 0, 0]].concat();
    let mut png = b"\x89PNG\r\n\x1a\n".to_vec();
    for (name, data) in [(b"IHDR", header), (b"IDAT", rows.finish().unwrap()), (b"IEND", Vec::new())] {
        let (named, mut crc) = ([&name[..], &data].concat(), flate2::Crc::new());
        crc.update(&named);
        png.extend([&(data.len() as u32).to_be_bytes()[..], &named, &crc.sum().to_be_bytes()].concat());
    }
    png
}
