//! Reads any accessor as floats: every component type, normalised or not, interleaved or sparse.

use super::naming::item;
use super::schema;
use super::source::Source;
use anyhow::{Context, Result, bail, ensure};
use glam::{Vec3, Vec4};
use std::borrow::Cow;
use std::collections::HashMap;

#[derive(Clone, Copy, PartialEq)]
enum Component {
    I8,
    U8,
    I16,
    U16,
    U32,
    F32,
}

impl Component {
    fn of(code: u32) -> Result<Self> {
        Ok(match code {
            5120 => Self::I8,
            5121 => Self::U8,
            5122 => Self::I16,
            5123 => Self::U16,
            5125 => Self::U32,
            5126 => Self::F32,
            _ => bail!("{code} is no component type"),
        })
    }

    fn size(self) -> usize {
        match self {
            Self::I8 | Self::U8 => 1,
            Self::I16 | Self::U16 => 2,
            Self::U32 | Self::F32 => 4,
        }
    }

    /// The integer that stands for 1 when normalised.
    fn unit(self) -> f64 {
        match self {
            Self::I8 => 127.0,
            Self::U8 => 255.0,
            Self::I16 => 32767.0,
            Self::U16 => 65535.0,
            Self::U32 | Self::F32 => 1.0,
        }
    }

    fn read(self, bytes: &[u8]) -> f64 {
        match self {
            Self::I8 => (bytes[0] as i8).into(),
            Self::U8 => bytes[0].into(),
            Self::I16 => i16::from_le_bytes([bytes[0], bytes[1]]).into(),
            Self::U16 => u16::from_le_bytes([bytes[0], bytes[1]]).into(),
            Self::U32 => u32::from_le_bytes([bytes[0], bytes[1], bytes[2], bytes[3]]).into(),
            Self::F32 => f32::from_le_bytes([bytes[0], bytes[1], bytes[2], bytes[3]]).into(),
        }
    }
}

/// Elements whose ranges have been checked, so that any below `count` can be read.
pub struct Accessor<'a> {
    pub count: usize,
    /// Components in an element.
    pub width: usize,
    component: Component,
    normalized: bool,
    /// Empty if every element is zero but for the replaced ones.
    bytes: Cow<'a, [u8]>,
    stride: usize,
    replaced: HashMap<usize, &'a [u8]>,
}

impl Source {
    /// An accessor whose elements must have one of these widths.
    pub fn accessor(&self, index: usize, widths: &[usize]) -> Result<Accessor<'_>> {
        let json = item(&self.document.accessors, index, "accessor")?;
        self.open_accessor(json, widths).with_context(|| format!("accessor {index}"))
    }

    fn open_accessor(&self, json: &schema::Accessor, widths: &[usize]) -> Result<Accessor<'_>> {
        let mut accessor = Accessor::empty(json, widths)?;
        let element = accessor.width * accessor.component.size();
        if let Some(view) = json.buffer_view {
            let (bytes, stride) = self.elements(view, json.byte_offset, json.count, element)?;
            (accessor.bytes, accessor.stride) = (bytes.into(), stride);
        }
        if let Some(sparse) = &json.sparse {
            let kind = Component::of(sparse.indices.component_type)?;
            let (indices, _) =
                self.elements(sparse.indices.buffer_view, sparse.indices.byte_offset, sparse.count, kind.size())?;
            let (values, _) =
                self.elements(sparse.values.buffer_view, sparse.values.byte_offset, sparse.count, element)?;
            for (index, value) in indices.chunks_exact(kind.size()).zip(values.chunks_exact(element)).take(sparse.count)
            {
                let index = kind.read(index) as usize;
                ensure!(index < json.count, "its sparse index {index} is out of range");
                accessor.replaced.insert(index, value);
            }
        }
        Ok(accessor)
    }

    /// The bytes from the first element on, and the stride.
    fn elements(&self, view: usize, offset: usize, count: usize, element: usize) -> Result<(&[u8], usize)> {
        let (bytes, stride) = self.buffers.view(view)?;
        let stride = if stride == 0 { element } else { stride };
        ensure!(stride >= element, "the stride of bufferView {view} is less than an element");
        let needed = count.checked_sub(1).map_or(0, |last| last.saturating_mul(stride).saturating_add(element));
        let range = bytes.get(offset..).and_then(|rest| rest.get(..needed));
        Ok((range.with_context(|| format!("its {count} elements do not fit in bufferView {view}"))?, stride))
    }
}

impl Accessor<'_> {
    fn empty(json: &schema::Accessor, widths: &[usize]) -> Result<Self> {
        let kinds = [("SCALAR", 1), ("VEC2", 2), ("VEC3", 3), ("VEC4", 4), ("MAT4", 16)];
        let width = kinds.into_iter().find(|(kind, width)| *kind == json.kind && widths.contains(width));
        let (_, width) = width.with_context(|| format!("its type \"{}\" is wrong for this use", json.kind))?;
        let component = Component::of(json.component_type)?;
        let normalized = json.normalized && component.unit() > 1.0;
        Ok(Self {
            count: json.count,
            width,
            component,
            normalized,
            bytes: Cow::default(),
            stride: 0,
            replaced: HashMap::new(),
        })
    }

    /// An attribute that Draco has decoded, which `json` describes.
    pub fn decoded(
        json: &schema::Accessor,
        widths: &[usize],
        attribute: &draco_core::PointAttribute,
        count: usize,
    ) -> Result<Self> {
        let described = Self::empty(json, widths)?;
        let mut values = attribute.read_f32s(count, described.width);
        ensure!(values.len() == count * described.width, "a Draco attribute is too short");
        if described.normalized && attribute.data_type() != draco_core::DataType::Float32 {
            values.iter_mut().for_each(|value| *value = (*value / described.component.unit() as f32).max(-1.0));
        }
        let bytes = bytemuck::cast_slice(&values).to_vec().into();
        Ok(Self {
            count,
            component: Component::F32,
            normalized: false,
            bytes,
            stride: 4 * described.width,
            ..described
        })
    }

    pub fn holds_indices(&self) -> bool {
        matches!(self.component, Component::U8 | Component::U16 | Component::U32)
    }

    /// For colours and weights, whose integers are always fractions even where a file forgets to say so.
    pub fn into_fractions(self) -> Self {
        Self { normalized: self.component.unit() > 1.0, ..self }
    }

    /// One component, as it is stored.
    pub fn raw(&self, index: usize, component: usize) -> f64 {
        let replaced = if self.replaced.is_empty() { None } else { self.replaced.get(&index).copied() };
        let element = replaced.unwrap_or_else(|| &self.bytes[index * self.stride..]);
        if element.is_empty() { 0.0 } else { self.component.read(&element[component * self.component.size()..]) }
    }

    pub fn value(&self, index: usize, component: usize) -> f32 {
        let raw = self.raw(index, component);
        (if self.normalized { (raw / self.component.unit()).max(-1.0) } else { raw }) as f32
    }

    /// An element, filled up with zeros and a last 1.
    pub fn vec4(&self, index: usize) -> Vec4 {
        Vec4::from_array(std::array::from_fn(|component| {
            if component < self.width { self.value(index, component) } else { Vec4::W[component] }
        }))
    }

    pub fn vec3(&self, index: usize) -> Vec3 {
        self.vec4(index).truncate()
    }
}
