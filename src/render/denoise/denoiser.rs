//! Runs the chain's dispatches between frames, as many at a time as fit in one submit. All its barriers are here.

use super::chain::{BYTES_A_PIXEL, Chain, Step, size_at};
use super::network::Network;
use super::tiles::{Tile, tiles};
use crate::frame_parts::FRAMES_IN_FLIGHT;
use crate::gpu::{Commands, DescriptorSet, Gpu, Image, Resource, Timer, WHOLE_IMAGE};
use crate::render::accumulator::{Accumulator, Contents};
use crate::render::layers::Layers;
use crate::render::pacer::Pacer;
use crate::render::resolver::StandIn;
use crate::shaders::DenoiseConstants;
use anyhow::Result;
use ash::vk::{self, AccessFlags2 as Access, PipelineStageFlags2 as Stage};
use bytemuck::bytes_of;
use std::sync::Arc;

/// It holds 1920x1080, and keeps each buffer within the 128 MB that every device can bind.
const MOST_TILE_PIXELS: u32 = 1 << 21;
const FEWEST_TILE_PIXELS: u32 = 1 << 18;
/// The pacer counts paths. One takes about as long as this many multiply-adds.
const COST_OF_A_PATH: u64 = 8192;

/// The mean that is denoised, and its auxiliary pass.
pub type Sources<'a> = [&'a Accumulator; 2];

/// How far a picture has come.
#[derive(Clone, Copy, Default, PartialEq)]
struct Position {
    tile: usize,
    step: usize,
    group: u32,
}

/// Some of a step's groups.
struct Dispatch {
    from: Position,
    groups: [u32; 2],
}

pub struct Denoiser {
    // First, because dropping them waits for the work that uses the rest.
    commands: Vec<Commands>,
    in_flight: usize,
    timer: Timer,
    pub pacer: Pacer,
    tiles: Vec<Tile>,
    chain: Chain,
    /// It reads the picture as a mean's set would.
    picture_set: DescriptorSet,
    picture: Image,
    pub network: Arc<Network>,
    /// The sources of the picture that is being made.
    under_way: Option<([Contents; 2], Position)>,
    /// Those of the last one that was finished.
    finished: Option<([Contents; 2], StandIn)>,
    /// Device time since the latest picture was begun.
    seconds: f64,
}

impl Denoiser {
    pub fn new(gpu: &Arc<Gpu>, network: Arc<Network>, size: [u32; 2], layers: Layers) -> Result<Self> {
        let affordable = gpu.adapter.memory / 4 / BYTES_A_PIXEL;
        let most_pixels = affordable.clamp(FEWEST_TILE_PIXELS.into(), MOST_TILE_PIXELS.into()) as u32;
        Self::with_tiles(gpu, network, layers.image_size(size), tiles(size, most_pixels))
    }

    pub(super) fn with_tiles(gpu: &Arc<Gpu>, network: Arc<Network>, size: [u32; 2], tiles: Vec<Tile>) -> Result<Self> {
        let picture = Image::new(gpu, "denoised picture", size, vk::Format::R32G32B32A32_SFLOAT)?;
        let largest_tile = [0, 1].map(|axis| tiles.iter().map(|tile| tile.size[axis]).max().unwrap_or(1));
        let chain = Chain::new(gpu, &network, largest_tile, &picture)?;
        // Only the first binding is used.
        let image = Resource::StorageImage(&picture);
        let picture_set =
            DescriptorSet::new(gpu, "denoised", &[image, image, Resource::StorageBuffer(&network.weights.buffer)])?;
        let commands = (0..FRAMES_IN_FLIGHT).map(|index| Commands::new(gpu, &format!("denoiser {index}")));
        let denoiser = Self {
            commands: commands.collect::<Result<_>>()?,
            in_flight: 0,
            timer: Timer::new(gpu, "denoiser", FRAMES_IN_FLIGHT)?,
            pacer: Pacer::new(&gpu.adapter),
            tiles,
            chain,
            picture_set,
            picture,
            network,
            under_way: None,
            finished: None,
            seconds: 0.0,
        };

        // A new image has no layout, and nothing to wait for.
        let to_general = [vk::ImageMemoryBarrier2 {
            image: *denoiser.picture.raw,
            src_stage_mask: Stage::NONE,
            src_access_mask: Access::NONE,
            dst_stage_mask: Stage::COMPUTE_SHADER,
            dst_access_mask: Access::SHADER_STORAGE_WRITE,
            old_layout: vk::ImageLayout::UNDEFINED,
            new_layout: vk::ImageLayout::GENERAL,
            subresource_range: WHOLE_IMAGE,
            ..Default::default()
        }];
        // SAFETY: dropping the commands waits for them, before the image goes.
        denoiser.commands[0].submit(|device, cmd| unsafe {
            device.cmd_pipeline_barrier2(cmd, &vk::DependencyInfo::default().image_memory_barriers(&to_general));
        })?;
        Ok(denoiser)
    }

    pub fn picture(&self) -> &Image {
        &self.picture
    }

    /// The last picture that was finished, if it is of this mean at any number of samples, and that number.
    pub fn finished(&self, mean: Contents) -> Option<(StandIn, u32)> {
        self.finished.filter(|([own, _], _)| own.is_same_mean(mean)).map(|([own, _], picture)| (picture, own.samples))
    }

    /// For when it has been switched off. By now the mean may look better than its last picture does.
    pub fn forget_unless_of(&mut self, mean: Contents) {
        self.finished.take_if(|([own, _], _)| *own != mean);
    }

    pub fn has_finished(&self, sources: Sources) -> bool {
        let own = self.finished.map(|(own, _)| own);
        own == Some(sources.map(Accumulator::contents)) && self.under_way.is_none()
    }

    pub fn is_working_on(&self, sources: Sources) -> bool {
        self.under_way.is_some_and(|(own, _)| own == sources.map(Accumulator::contents))
    }

    /// One submit. If either source has changed since the last one, it begins anew. They must have the size that it
    /// was made for.
    pub fn advance(&mut self, sources @ [mean, _]: Sources) -> Result<()> {
        let index = self.in_flight;
        self.commands[index].wait()?;
        self.collect_times()?;
        let contents = sources.map(Accumulator::contents);
        let mut position = self.under_way.filter(|(own, _)| *own == contents).map(|(_, at)| at).unwrap_or_default();
        if position == Position::default() {
            // The picture is overwritten bit by bit. That does not show if the old one is of the same mean.
            self.finished.take_if(|([own, _], _)| !own.is_same_mean(mean.contents()));
            self.seconds = 0.0;
        }
        let (dispatches, paths) = self.plan(&mut position, mean.contents().size);

        // The barrier after each trace has shown the sources to this submit. But the last resolve may still be reading
        // the picture that it overwrites, which takes only order.
        let was_read = [vk::MemoryBarrier2 {
            src_stage_mask: Stage::COMPUTE_SHADER,
            src_access_mask: Access::NONE,
            dst_stage_mask: Stage::COMPUTE_SHADER,
            dst_access_mask: Access::NONE,
            ..Default::default()
        }];
        // Each step reads what the last one wrote, neighbouring pixels included, and overwrites what an earlier one read
        // or wrote. Some read texels, and one a uniform. After the last step it is the resolve that reads, and
        // the stages hold back the traces that will overwrite the sources.
        let stepped = [vk::MemoryBarrier2 {
            src_stage_mask: Stage::COMPUTE_SHADER,
            src_access_mask: Access::SHADER_STORAGE_WRITE,
            dst_stage_mask: Stage::COMPUTE_SHADER,
            dst_access_mask: Access::SHADER_READ | Access::SHADER_STORAGE_WRITE | Access::UNIFORM_READ,
            ..Default::default()
        }];

        let source_sets = sources.map(|source| source.images().set());
        // SAFETY: the chain's buffers have room for every tile, and the renderer waits for the device before it replaces
        // or drops the sources' images.
        let submitted = self.commands[index].submit(|device, cmd| unsafe {
            self.timer.start(cmd, index, paths);
            device.cmd_pipeline_barrier2(cmd, &vk::DependencyInfo::default().memory_barriers(&was_read));
            for Dispatch { from, groups: [x, y] } in dispatches {
                let step = &self.chain.steps[from.step];
                let constants = constants(step, self.tiles[from.tile], from.group, mean);
                let sets = &[&source_sets[..step.operation.sources()], &[step.set.raw]].concat();
                let (pipeline, point) = (self.network.pipeline(step.operation), vk::PipelineBindPoint::COMPUTE);
                device.cmd_bind_pipeline(cmd, point, *pipeline.raw);
                device.cmd_bind_descriptor_sets(cmd, point, *pipeline.layout, 0, sets, &[]);
                device.cmd_push_constants(
                    cmd,
                    *pipeline.layout,
                    vk::ShaderStageFlags::COMPUTE,
                    0,
                    bytes_of(&constants),
                );
                device.cmd_dispatch(cmd, x, y, 1);
                device.cmd_pipeline_barrier2(cmd, &vk::DependencyInfo::default().memory_barriers(&stepped));
            }
            self.timer.stop(cmd, index);
        });
        submitted.inspect_err(|_| self.timer.cancel(index))?;

        self.in_flight = (index + 1) % FRAMES_IN_FLIGHT;
        self.under_way = (position.step < self.chain.steps.len()).then_some((contents, position));
        if self.under_way.is_none() {
            let Contents { size, layers, .. } = mean.contents();
            let picture = StandIn { contents: Contents::of_other_picture(size, layers), set: self.picture_set.raw };
            self.finished = Some((contents, picture));
        }
        Ok(())
    }

    /// What fits in a submit, and as how many paths that counts. However small the budget, it is at least one row of groups.
    fn plan(&self, position: &mut Position, picture_size: [u32; 2]) -> (Vec<Dispatch>, u64) {
        let (budget, mut spent, mut dispatches) = (self.pacer.budget().saturating_mul(COST_OF_A_PATH), 0, Vec::new());
        while position.step < self.chain.steps.len() && (spent < budget || dispatches.is_empty()) {
            let step = &self.chain.steps[position.step];
            let ([across, down], cost) = (step.groups(self.tiles[position.tile].size), step.cost(picture_size));
            let rows = (budget - spent).div_ceil(cost).clamp(1, (down - position.group).into()) as u32;
            dispatches.push(Dispatch { from: *position, groups: [across, rows] });
            spent += u64::from(rows) * cost;
            *position = match *position {
                at if at.group + rows < down => Position { group: at.group + rows, ..at },
                at if at.step + 1 == self.chain.for_each_tile.end && at.tile + 1 < self.tiles.len() => {
                    Position { tile: at.tile + 1, step: self.chain.for_each_tile.start, group: 0 }
                }
                at => Position { step: at.step + 1, group: 0, ..at },
            };
        }
        (dispatches, spent.div_ceil(COST_OF_A_PATH))
    }

    fn collect_times(&mut self) -> Result<()> {
        for (index, commands) in self.commands.iter().enumerate() {
            if let Some(timed) = self.timer.take_if_done(index, commands)? {
                self.pacer.observe(timed, timed.work);
                self.seconds += timed.seconds;
            }
        }
        Ok(())
    }

    /// Waits for the device time of the latest picture.
    pub fn gpu_seconds(&mut self) -> Result<f64> {
        self.commands.iter().try_for_each(Commands::wait)?;
        self.collect_times()?;
        Ok(self.seconds)
    }
}

fn constants(step: &Step, tile: Tile, first_group: u32, mean: &Accumulator) -> DenoiseConstants {
    let Contents { size, samples, layers, .. } = mean.contents();
    DenoiseConstants {
        picture_size: size,
        tile_origin: tile.origin,
        size: size_at(step.level, tile.size),
        other_size: size_at(step.other_level.unwrap_or(step.level), tile.size),
        kept_from: tile.kept_from,
        kept_to: tile.kept_to,
        first_group,
        samples,
        has_backdrop: (layers == Layers::Two).into(),
        has_lens: mean.has_lens().into(),
        has_coarser: step.has_coarser().into(),
        source_planes: step.source_planes,
        first_weight: step.first_weight,
    }
}
