//! `--worst-case`: a simulation of the least helpful GPU that the specification allows.
//!
//! A real race would be neither certain nor the same twice. So the device gets the right barriers, and
//! small dispatches between the frame's own do to the pixels what each hazard permits:
//!
//! - A shader that races with the write of a mean reads, in some pixels, what was there before that write.
//! - Every other hazard has a change of layout on one side, and a race with that leaves pixels undefined.

use super::hazards::{Findings, Lack, Situation};
use super::steps;
use crate::accumulation::{self, Accumulation};
use crate::gpu::{Binding, Gpu, Pipeline};
use crate::shaders::{self, ResolveConstants, TearConstants, TraceConstants};
use anyhow::Result;
use ash::vk::{self, AccessFlags2 as Access, PipelineStageFlags2 as Stage};
use bytemuck::{Zeroable, pod_read_unaligned};
use std::sync::Arc;

/// Who races with one of a mean's first writes gets undefined pixels. A trace that reads too soon builds on
/// the third sweep before it, so with three, every later mean carries some of that.
const UNDEFINED_SWEEPS: u32 = 3;

/// What the hazards of an ordinary frame do, with the first lack that is to blame for each kind.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Harm {
    delays_the_mean: Option<Lack>,
    trace_reads_too_soon: bool,
    resolve_reads_too_soon: bool,
    spoils_what_is_shown: Option<Lack>,
}

impl Harm {
    pub fn of(findings: &Findings) -> Self {
        let mut harm = Self::default();
        for hazard in findings.hazards.iter().filter(|hazard| hazard.situation == Situation::Ordinary) {
            if hazard.image.starts_with("mean") {
                harm.delays_the_mean.get_or_insert(hazard.lack);
                harm.trace_reads_too_soon |= hazard.later.step != steps::RESOLVE;
                harm.resolve_reads_too_soon |= hazard.later.step == steps::RESOLVE;
            } else {
                harm.spoils_what_is_shown.get_or_insert(hazard.lack);
            }
        }
        harm
    }

    pub fn is_none(self) -> bool {
        self == Self::default()
    }

    /// The label that goes with every simulated picture.
    pub fn caption(self) -> &'static str {
        match self.is_none() {
            true => {
                "Simulation of the worst case: an ordinary frame leaves no room for harm, so the picture is the usual one."
            }
            false => "Simulation of the worst case, not this device's doing. Magenta stands for undefined contents.",
        }
    }
}

/// What `shaders/lab/late_write.comp` does.
#[derive(Clone, Copy)]
enum Action {
    KeepNext,
    KeepUndefined,
    ExchangeNewest,
}

/// A dispatch of the frame, about to be recorded. The harm is done to the pixels that it covers.
pub struct FrameDispatch<'a> {
    pub cmd: vk::CommandBuffer,
    pub is_trace: bool,
    pub sets: &'a [vk::DescriptorSet],
    pub constants: &'a [u8],
    pub groups: [u32; 2],
    /// The mean that set 0 reads, as 0 or 1. `None` if the resolve is showing another pass.
    pub newest: Option<usize>,
}

pub struct WorstCase {
    harm: Harm,
    /// What each mean held before its latest write.
    before: Accumulation,
    /// Since the mean's restart.
    sweeps: u32,
    late_write: Pipeline,
    undefined: Pipeline,
    gpu: Arc<Gpu>,
}

impl WorstCase {
    /// `size` is that of the renderer's images. `None` if there is no harm to do.
    pub fn new(gpu: &Arc<Gpu>, harm: Harm, size: [u32; 2]) -> Result<Option<Box<Self>>> {
        if harm.is_none() {
            return Ok(None);
        }
        let pipeline =
            |spirv, sets: &[&[Binding]]| Pipeline::compute::<TearConstants>(gpu, "worst case", spirv, sets, &[]);
        Ok(Some(Box::new(Self {
            harm,
            before: Accumulation::new(gpu, "worst case", size)?,
            sweeps: 0,
            late_write: pipeline(shaders::LAB_LATE_WRITE, &[accumulation::BINDINGS; 2])?,
            undefined: pipeline(shaders::LAB_UNDEFINED, &[&[Binding::STORAGE_IMAGE]])?,
            gpu: gpu.clone(),
        })))
    }

    /// Calls `record`, which binds all that it needs and dispatches, and puts the harm around it.
    ///
    /// # Safety
    /// The dispatch must be one of the frame's, on images of the size that this was made for.
    pub unsafe fn around(&mut self, dispatch: &FrameDispatch, record: impl FnOnce()) {
        let FrameDispatch { is_trace, sets, constants, newest, .. } = *dispatch;
        let mut tear = TearConstants::zeroed();
        if is_trace {
            let trace: TraceConstants = pod_read_unaligned(constants);
            (tear.size, tear.tile_origin) = (trace.size, trace.tile_origin);
            self.sweeps =
                if trace.samples_held == 0 { 1 } else { self.sweeps + u32::from(trace.tile_origin == [0, 0]) };
        } else {
            tear.size = pod_read_unaligned::<ResolveConstants>(constants).size;
        }
        let tear_for =
            |lack| TearConstants { is_in_cache: matches!(lack, Lack::Availability | Lack::Visibility).into(), ..tear };
        let on_means = |action: Action| {
            if let Some((newest, lack)) = newest.zip(self.harm.delays_the_mean) {
                let (sets, tear) = (
                    [sets[0], self.before.sets[newest].raw],
                    TearConstants { action: action as u32, ..tear_for(lack) },
                );
                // SAFETY: passed on to the caller.
                unsafe { self.dispatch(dispatch, &self.late_write, &sets, tear) };
            }
        };

        if is_trace {
            let is_defined = self.sweeps > UNDEFINED_SWEEPS && self.harm.delays_the_mean != Some(Lack::Contents);
            on_means(if is_defined { Action::KeepNext } else { Action::KeepUndefined });
        }
        let is_too_soon = if is_trace { self.harm.trace_reads_too_soon } else { self.harm.resolve_reads_too_soon };
        if is_too_soon {
            on_means(Action::ExchangeNewest);
            record();
            on_means(Action::ExchangeNewest);
        } else {
            record();
        }
        if let Some(lack) = self.harm.spoils_what_is_shown.filter(|_| !is_trace) {
            // SAFETY: the resolve's set 1 is the display image, which is still in the layout for shaders.
            unsafe { self.dispatch(dispatch, &self.undefined, &sets[1..], tear_for(lack)) };
        }
    }

    unsafe fn dispatch(
        &self,
        like: &FrameDispatch,
        with: &Pipeline,
        sets: &[vk::DescriptorSet],
        constants: TearConstants,
    ) {
        let (device, cmd, [columns, rows]) = (&self.gpu.vk.device, like.cmd, like.groups);
        // The simulation itself must not race.
        let in_turn = [vk::MemoryBarrier2 {
            src_stage_mask: Stage::COMPUTE_SHADER,
            src_access_mask: Access::SHADER_STORAGE_WRITE,
            dst_stage_mask: Stage::COMPUTE_SHADER,
            dst_access_mask: Access::SHADER_STORAGE_READ | Access::SHADER_STORAGE_WRITE,
            ..Default::default()
        }];
        let in_turn = vk::DependencyInfo::default().memory_barriers(&in_turn);
        // SAFETY: `cmd` is recording, and the sets are those that the pipeline was made for.
        unsafe {
            device.cmd_pipeline_barrier2(cmd, &in_turn);
            device.cmd_bind_pipeline(cmd, vk::PipelineBindPoint::COMPUTE, *with.raw);
            device.cmd_bind_descriptor_sets(cmd, vk::PipelineBindPoint::COMPUTE, *with.layout, 0, sets, &[]);
            device.cmd_push_constants(
                cmd,
                *with.layout,
                vk::ShaderStageFlags::COMPUTE,
                0,
                bytemuck::bytes_of(&constants),
            );
            device.cmd_dispatch(cmd, columns, rows, 1);
            device.cmd_pipeline_barrier2(cmd, &in_turn);
        }
    }
}

impl Drop for WorstCase {
    fn drop(&mut self) {
        // A lost device counts as idle.
        let _ = self.gpu.wait_idle();
    }
}
