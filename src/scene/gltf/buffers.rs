//! The bytes behind buffers and views. Each is loaded or decompressed once, and only if it is used.

use super::naming::{item, label};
use super::schema::{Document, Meshopt};
use crate::limits;
use crate::scene::files::AllowedFiles;
use anyhow::{Context, Result, bail, ensure};
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

/// Bytes that are made on first use. The lock keeps two threads from making them both.
#[derive(Default)]
struct Lazy(OnceLock<Vec<u8>>, Mutex<()>);

impl Lazy {
    fn get(&self, make: impl FnOnce() -> Result<Vec<u8>>) -> Result<&[u8]> {
        let _turn = self.1.lock();
        if let Some(bytes) = self.0.get() {
            return Ok(bytes);
        }
        let bytes = make()?;
        Ok(self.0.get_or_init(|| bytes))
    }
}

pub struct Buffers {
    document: Arc<Document>,
    /// A GLB file, and where its binary chunk lies.
    glb: Option<(Vec<u8>, Range<usize>)>,
    pub allowed: AllowedFiles,
    buffers: Vec<Lazy>,
    decompressed: Vec<Lazy>,
    decompressed_bytes: AtomicU64,
}

impl Buffers {
    pub fn new(
        document: Arc<Document>,
        file: Vec<u8>,
        binary_chunk: Option<Range<usize>>,
        allowed: AllowedFiles,
    ) -> Self {
        let lazy = |count| std::iter::repeat_with(Lazy::default).take(count).collect();
        Self {
            buffers: lazy(document.buffers.len()),
            decompressed: lazy(document.buffer_views.len()),
            decompressed_bytes: AtomicU64::new(0),
            glb: binary_chunk.map(|chunk| (file, chunk)),
            allowed,
            document,
        }
    }

    /// A view's bytes, and its stride or 0.
    pub fn view(&self, index: usize) -> Result<(&[u8], usize)> {
        let view = item(&self.document.buffer_views, index, "bufferView")?;
        let bytes = match &view.extensions.meshopt {
            Some(packed) => self.decompressed[index].get(|| self.decompress(packed)),
            None => self.range(view.buffer, view.byte_offset, view.byte_length),
        };
        Ok((bytes.with_context(|| format!("bufferView {index}"))?, view.byte_stride))
    }

    fn range(&self, index: usize, offset: usize, length: usize) -> Result<&[u8]> {
        let uri = item(&self.document.buffers, index, "buffer")?.uri.as_deref();
        let name = || label("buffer", index, uri.filter(|uri| !uri.starts_with("data:")).unwrap_or_default());
        let bytes = match uri {
            Some(uri) => self.buffers[index].get(|| self.allowed.read(uri)).with_context(name)?,
            None => self
                .glb
                .as_ref()
                .map(|(file, chunk)| &file[chunk.clone()])
                .filter(|_| index == 0)
                .with_context(|| format!("{} has no data; the file may be cut short", name()))?,
        };
        let range = bytes.get(offset..).and_then(|rest| rest.get(..length));
        range.with_context(|| {
            format!("it wants {length} bytes from byte {offset} of {}, which has {}", name(), bytes.len())
        })
    }

    fn decompress(&self, packed: &Meshopt) -> Result<Vec<u8>> {
        let source = self.range(packed.buffer, packed.byte_offset, packed.byte_length)?;
        let bytes = packed.count.saturating_mul(packed.byte_stride) as u64;
        limits::check("bytes once decompressed", bytes, limits::FILE_BYTES)?;
        limits::check(
            "bytes once decompressed",
            bytes + self.decompressed_bytes.fetch_add(bytes, Ordering::Relaxed),
            limits::FILE_BYTES,
        )?;
        // The codec cannot pack more tightly than this, so a larger count is a lie.
        ensure!(bytes / 2048 <= source.len() as u64, "its meshopt data is too short for its count");
        meshopt_decode(source, packed)
    }
}

/// The crate's safe functions want the stride as a type. Here it comes from the file.
#[allow(unsafe_code)]
fn meshopt_decode(source: &[u8], packed: &Meshopt) -> Result<Vec<u8>> {
    use meshopt::ffi;
    let (count, stride) = (packed.count, packed.byte_stride);
    let (is_index, is_vertex) = (matches!(stride, 2 | 4), stride.is_multiple_of(4) && (4..=256).contains(&stride));
    let decode = match packed.mode.as_str() {
        "ATTRIBUTES" if is_vertex => ffi::meshopt_decodeVertexBuffer,
        "TRIANGLES" if is_index && count.is_multiple_of(3) => ffi::meshopt_decodeIndexBuffer,
        "INDICES" if is_index => ffi::meshopt_decodeIndexSequence,
        _ => bail!("its meshopt mode, stride and count do not go together"),
    };
    let filter: Option<unsafe extern "C" fn(_, _, _)> = match (packed.filter.as_str(), stride) {
        ("NONE", _) => None,
        ("OCTAHEDRAL", 4 | 8) => Some(ffi::meshopt_decodeFilterOct),
        ("QUATERNION", 8) => Some(ffi::meshopt_decodeFilterQuat),
        ("EXPONENTIAL", _) if is_vertex => Some(ffi::meshopt_decodeFilterExp),
        ("COLOR", 4 | 8) => Some(ffi::meshopt_decodeFilterColor),
        _ => bail!("its meshopt filter and stride do not go together"),
    };
    let mut words = vec![0u32; (count * stride).div_ceil(4)];
    // SAFETY: the output is aligned and has room for `count` elements, the strides are those that each
    // function allows, and the decoders check their input against its length.
    unsafe {
        ensure!(
            decode(words.as_mut_ptr().cast(), count, stride, source.as_ptr(), source.len()) == 0,
            "its meshopt data is damaged"
        );
        filter.inspect(|filter| filter(words.as_mut_ptr().cast(), count, stride));
    }
    Ok(bytemuck::cast_slice(&words)[..count * stride].to_vec())
}
