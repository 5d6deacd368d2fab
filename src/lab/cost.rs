//! What too much synchronization costs: the real frame, timed beside two that wait for everything.

use super::barrier_edit::{Edit, Field, SITES};
use super::fault::{Fault, Mistake};
use super::rig::{Rig, Venue};
use crate::gpu::{Gpu, Instance};
use crate::shaders::FRAME;
use anyhow::Result;
use ash::vk::{AccessFlags2 as Access, PipelineStageFlags2 as Stage};
use std::time::Instant;

const ROUNDS: usize = 7;

/// `ALL_COMMANDS`, with all reads and writes, on both sides of every dependency.
pub fn all_commands_everywhere() -> Vec<Edit> {
    let widest = |field| match field {
        Field::SrcStage | Field::DstStage => Stage::ALL_COMMANDS.as_raw(),
        _ => (Access::MEMORY_READ | Access::MEMORY_WRITE).as_raw(),
    };
    let masks = SITES.into_iter().flat_map(|site| site.fields().iter().map(move |&field| (site, field)));
    masks
        .filter(|(_, field)| field.is_mask())
        .map(|(site, field)| Edit { site, setting: Some((field, widest(field))) })
        .collect()
}

/// A table of the times. They are taken with no layer, and with no screen to set the pace.
pub fn measure(venue: Venue) -> Result<String> {
    let is_software = Gpu::headless(&Instance::new(None)?, venue.device)?.adapter.is_software();
    let (size, frames) = if is_software { ([320, 180], 12) } else { ([1920, 1080], 500) };
    let size @ [width, height] = venue.size.unwrap_or(size);
    let variants = [
        ("the real frame", Fault::default()),
        ("ALL_COMMANDS everywhere", Fault::of_edits(&all_commands_everywhere())),
        ("a wait-idle each frame", Fault { edits: Vec::new(), mistake: Mistake::WaitIdle }),
    ];
    Rig::open(Venue { size: Some(size), ..venue }, false, None, |rig| {
        let mut seconds = variants.each_ref().map(|_| Vec::new());
        // The variants take turns, so that a change of clock speed falls on all alike.
        for _ in 0..ROUNDS {
            for ((_, fault), seconds) in variants.iter().zip(&mut seconds) {
                // SAFETY: valid calls.
                unsafe { rig.reset(fault.clone(), FRAME) }?;
                rig.frames(4)?;
                rig.renderer.gpu().wait_idle()?;
                let start = Instant::now();
                rig.frames(frames)?;
                rig.renderer.gpu().wait_idle()?;
                seconds.push(start.elapsed().as_secs_f64() / f64::from(frames));
            }
        }
        seconds.iter_mut().for_each(|rounds| rounds.sort_by(f64::total_cmp));
        let device = &rig.renderer.gpu().adapter.name;
        let mut table = format!(
            "{width}x{height} with no window on {device}; the median and range of {ROUNDS} runs of {frames} frames\n"
        );
        for ((name, _), rounds) in variants.iter().zip(&seconds) {
            let [least, median, most] = [0, ROUNDS / 2, ROUNDS - 1].map(|rank| 1e3 * rounds[rank]);
            let ratio = rounds[ROUNDS / 2] / seconds[0][ROUNDS / 2];
            table += &format!("{name:25}{median:8.3} ms a frame ({least:.3} to {most:.3})  {ratio:.2}x\n");
        }
        Ok(table)
    })
}
