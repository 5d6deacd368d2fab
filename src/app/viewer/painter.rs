//! Draws egui's triangles in the frame's panel step.
//!
//! Vertices, indices and the glyph atlas all sit in one mapped buffer for each frame in flight. What
//! the host writes before a submit is visible to it, so the panel needs no upload, barrier or wait.

use crate::frame_parts::FRAMES_IN_FLIGHT;
use crate::gpu::{Buffer, Gpu, Pipeline, Swapchain};
use crate::shaders::{self, PanelConstants};
use anyhow::Result;
use ash::vk;
use egui::epaint::{ClippedPrimitive, ImageData, Mesh, Primitive, Vertex};
use std::mem::offset_of;
use std::sync::Arc;

struct MeshBuffer {
    buffer: Buffer,
    atlas_version: u64,
}

pub struct Painter {
    buffers: [Option<MeshBuffer>; FRAMES_IN_FLIGHT],
    /// One for each swapchain format seen, since an earlier frame may still be using the last.
    pipelines: Vec<(vk::Format, Pipeline)>,
    meshes: Vec<(egui::Rect, Mesh)>,
    pixels_per_point: f32,
    atlas: Vec<u8>,
    atlas_size: [usize; 2],
    atlas_version: u64,
    gpu: Arc<Gpu>,
}

impl Painter {
    pub fn new(gpu: &Arc<Gpu>) -> Self {
        Self {
            buffers: Default::default(),
            pipelines: Vec::new(),
            meshes: Vec::new(),
            pixels_per_point: 1.0,
            atlas: Vec::new(),
            atlas_size: [0, 0],
            atlas_version: 0,
            gpu: gpu.clone(),
        }
    }

    /// Takes what egui made of this frame. The panel uses no texture but the glyphs'.
    pub fn set(&mut self, primitives: Vec<ClippedPrimitive>, mut textures: egui::TexturesDelta, pixels_per_point: f32) {
        for change in textures.set.remove(&egui::TextureId::default()).into_iter().flatten() {
            let ImageData::Color(image) = &change.image;
            if change.is_whole() {
                (self.atlas_size, self.atlas) = (image.size, vec![0; image.pixels.len()]);
            }
            let [left, top] = change.pos.unwrap_or_default();
            for (row, texels) in image.pixels.chunks(image.width().max(1)).enumerate() {
                let start = (top + row) * self.atlas_size[0] + left;
                self.atlas[start..].iter_mut().zip(texels).for_each(|(coverage, texel)| *coverage = texel.a());
            }
            self.atlas_version += 1;
        }
        textures.clear();
        let mesh = |clipped: ClippedPrimitive| match clipped.primitive {
            Primitive::Mesh(mesh) => Some((clipped.clip_rect, mesh)),
            Primitive::Callback(_) => None,
        };
        (self.meshes, self.pixels_per_point) = (primitives.into_iter().filter_map(mesh).collect(), pixels_per_point);
    }

    /// Records the draws. The frame has waited for this frame's last use, and has begun rendering.
    pub fn record(&mut self, cmd: vk::CommandBuffer, in_flight: usize, swapchain: &Swapchain) -> Result<()> {
        if self.meshes.is_empty() {
            return Ok(());
        }
        if self.pipelines.iter().all(|(format, _)| *format != swapchain.format) {
            self.pipelines.push((swapchain.format, pipeline(&self.gpu, swapchain.format)?));
        }
        let (buffer, address, [vertices_at, indices_at]) = self.fill(in_flight)?;
        let (_, pipeline) = self.pipelines.iter().find(|(format, _)| *format == swapchain.format).expect("made above");
        let screen = egui::vec2(swapchain.extent.width as f32, swapchain.extent.height as f32);
        let constants = PanelConstants {
            atlas: address,
            atlas_size: self.atlas_size.map(|side| side as u32),
            screen_size: (screen / self.pixels_per_point).into(),
            target_encodes_srgb: swapchain.encodes_srgb.into(),
            padding: 0,
        };
        let (device, stages) = (&self.gpu.vk.device, vk::ShaderStageFlags::VERTEX | vk::ShaderStageFlags::FRAGMENT);
        // SAFETY: the buffer holds every mesh at these offsets, and lives until this frame's next turn.
        unsafe {
            device.cmd_bind_pipeline(cmd, vk::PipelineBindPoint::GRAPHICS, *pipeline.raw);
            device.cmd_push_constants(cmd, *pipeline.layout, stages, 0, bytemuck::bytes_of(&constants));
            device.cmd_set_viewport(cmd, 0, &[vk::Viewport::default().width(screen.x).height(screen.y).max_depth(1.0)]);
            device.cmd_bind_vertex_buffers(cmd, 0, &[buffer], &[vertices_at]);
            device.cmd_bind_index_buffer(cmd, buffer, indices_at, vk::IndexType::UINT32);
            let (mut first_index, mut first_vertex) = (0, 0);
            for (clip, mesh) in &self.meshes {
                let in_pixels = |corner: egui::Pos2| {
                    (corner * self.pixels_per_point).round().clamp(egui::Pos2::ZERO, screen.to_pos2())
                };
                let (min, max) = (in_pixels(clip.min), in_pixels(clip.max));
                let offset = vk::Offset2D { x: min.x as i32, y: min.y as i32 };
                let extent = vk::Extent2D { width: (max.x - min.x) as u32, height: (max.y - min.y) as u32 };
                device.cmd_set_scissor(cmd, 0, &[vk::Rect2D { offset, extent }]);
                device.cmd_draw_indexed(cmd, mesh.indices.len() as u32, 1, first_index, first_vertex, 0);
                first_index += mesh.indices.len() as u32;
                first_vertex += mesh.vertices.len() as i32;
            }
        }
        Ok(())
    }

    /// Writes the frame's buffer. Returns it, its address, and where its vertices and indices start.
    fn fill(&mut self, in_flight: usize) -> Result<(vk::Buffer, vk::DeviceAddress, [u64; 2])> {
        let meshes = || self.meshes.iter().map(|(_, mesh)| mesh);
        let vertices: Vec<Vertex> = meshes().flat_map(|mesh| &mesh.vertices).copied().collect();
        let indices: Vec<u32> = meshes().flat_map(|mesh| &mesh.indices).copied().collect();
        let vertices_at = self.atlas.len().next_multiple_of(4);
        let indices_at = vertices_at + size_of_val(&vertices[..]);
        let end = indices_at + size_of_val(&indices[..]);

        let own = match &mut self.buffers[in_flight] {
            Some(own) if own.buffer.size >= end => own,
            other => other.insert(MeshBuffer {
                buffer: Buffer::mapped(&self.gpu, "panel buffer", end + (1 << 20))?,
                atlas_version: 0,
            }),
        };
        let bytes = own.buffer.bytes_mut();
        if own.atlas_version != self.atlas_version {
            bytes[..self.atlas.len()].copy_from_slice(&self.atlas);
            own.atlas_version = self.atlas_version;
        }
        bytes[vertices_at..indices_at].copy_from_slice(bytemuck::cast_slice(&vertices));
        bytes[indices_at..end].copy_from_slice(bytemuck::cast_slice(&indices));
        Ok((*own.buffer.raw, own.buffer.address(), [vertices_at as u64, indices_at as u64]))
    }
}

fn pipeline(gpu: &Arc<Gpu>, format: vk::Format) -> Result<Pipeline> {
    let attribute = |location, format, offset: usize| vk::VertexInputAttributeDescription {
        location,
        binding: 0,
        format,
        offset: offset as u32,
    };
    let attributes = [
        attribute(0, vk::Format::R32G32_SFLOAT, offset_of!(Vertex, pos)),
        attribute(1, vk::Format::R32G32_SFLOAT, offset_of!(Vertex, uv)),
        attribute(2, vk::Format::R8G8B8A8_UNORM, offset_of!(Vertex, color)),
    ];
    let bindings = [vk::VertexInputBindingDescription::default().stride(size_of::<Vertex>() as u32)];
    let vertices = vk::PipelineVertexInputStateCreateInfo::default()
        .vertex_binding_descriptions(&bindings)
        .vertex_attribute_descriptions(&attributes);
    Pipeline::overlay::<PanelConstants>(gpu, "panel", shaders::PANEL, &vertices, format)
}
