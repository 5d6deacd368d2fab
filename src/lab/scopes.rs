//! What a stage mask and an access mask stand for, by the specification's chapter on synchronization.

use ash::vk::{AccessFlags2 as Access, PipelineStageFlags2 as Stage};

/// Changes of layout and flushes run in no stage of their own. Only `ALL_COMMANDS` takes them in.
pub const OUTSIDE_STAGES: Stage = Stage::ALL_COMMANDS;

/// The graphics pipeline's stages and the compute pipeline's, each in their logical order.
const PIPELINES: [&[Stage]; 2] = [
    &[
        Stage::DRAW_INDIRECT,
        Stage::INDEX_INPUT,
        Stage::VERTEX_ATTRIBUTE_INPUT,
        Stage::VERTEX_SHADER,
        Stage::EARLY_FRAGMENT_TESTS,
        Stage::FRAGMENT_SHADER,
        Stage::LATE_FRAGMENT_TESTS,
        Stage::COLOR_ATTACHMENT_OUTPUT,
    ],
    &[Stage::DRAW_INDIRECT, Stage::COMPUTE_SHADER],
];
const TRANSFERS: [Stage; 4] = [Stage::COPY, Stage::RESOLVE, Stage::BLIT, Stage::CLEAR];

/// All that may be named on a device with no optional feature.
pub const STAGES: [Stage; 21] = [
    Stage::COMPUTE_SHADER,
    Stage::BLIT,
    Stage::COLOR_ATTACHMENT_OUTPUT,
    Stage::ALL_COMMANDS,
    Stage::ALL_TRANSFER,
    Stage::ALL_GRAPHICS,
    Stage::TOP_OF_PIPE,
    Stage::BOTTOM_OF_PIPE,
    Stage::COPY,
    Stage::RESOLVE,
    Stage::CLEAR,
    Stage::DRAW_INDIRECT,
    Stage::VERTEX_INPUT,
    Stage::INDEX_INPUT,
    Stage::VERTEX_ATTRIBUTE_INPUT,
    Stage::PRE_RASTERIZATION_SHADERS,
    Stage::VERTEX_SHADER,
    Stage::EARLY_FRAGMENT_TESTS,
    Stage::FRAGMENT_SHADER,
    Stage::LATE_FRAGMENT_TESTS,
    Stage::HOST,
];

const SHADERS: &[Stage] = &[Stage::COMPUTE_SHADER, Stage::VERTEX_SHADER, Stage::FRAGMENT_SHADER];
const FRAGMENT_TESTS: &[Stage] = &[Stage::EARLY_FRAGMENT_TESTS, Stage::LATE_FRAGMENT_TESTS];

/// The same for accesses, each with the stages that can make it. With none listed, any stage will do.
pub const ACCESSES: [(Access, &[Stage]); 20] = [
    (Access::SHADER_STORAGE_READ, SHADERS),
    (Access::SHADER_STORAGE_WRITE, SHADERS),
    (Access::TRANSFER_READ, &[Stage::COPY, Stage::RESOLVE, Stage::BLIT]),
    (Access::TRANSFER_WRITE, &TRANSFERS),
    (Access::COLOR_ATTACHMENT_READ, &[Stage::COLOR_ATTACHMENT_OUTPUT]),
    (Access::COLOR_ATTACHMENT_WRITE, &[Stage::COLOR_ATTACHMENT_OUTPUT]),
    (Access::MEMORY_READ, &[]),
    (Access::MEMORY_WRITE, &[]),
    (Access::SHADER_READ, SHADERS),
    (Access::SHADER_WRITE, SHADERS),
    (Access::SHADER_SAMPLED_READ, SHADERS),
    (Access::UNIFORM_READ, SHADERS),
    (Access::INPUT_ATTACHMENT_READ, &[Stage::FRAGMENT_SHADER]),
    (Access::INDIRECT_COMMAND_READ, &[Stage::DRAW_INDIRECT]),
    (Access::INDEX_READ, &[Stage::INDEX_INPUT]),
    (Access::VERTEX_ATTRIBUTE_READ, &[Stage::VERTEX_ATTRIBUTE_INPUT]),
    (Access::DEPTH_STENCIL_ATTACHMENT_READ, FRAGMENT_TESTS),
    (Access::DEPTH_STENCIL_ATTACHMENT_WRITE, FRAGMENT_TESTS),
    (Access::HOST_READ, &[Stage::HOST]),
    (Access::HOST_WRITE, &[Stage::HOST]),
];

pub const WRITES: Access = Access::from_raw(
    Access::SHADER_STORAGE_WRITE.as_raw()
        | Access::TRANSFER_WRITE.as_raw()
        | Access::COLOR_ATTACHMENT_WRITE.as_raw()
        | Access::DEPTH_STENCIL_ATTACHMENT_WRITE.as_raw()
        | Access::HOST_WRITE.as_raw(),
);

fn union(stages: &[Stage]) -> Stage {
    stages.iter().fold(Stage::NONE, |all, &stage| all | stage)
}

/// The single stages that a mask names. An access mask holds for these alone.
pub fn named_stages(mask: Stage) -> Stage {
    let shorthands = [
        (Stage::ALL_COMMANDS, union(&PIPELINES.concat()) | union(&TRANSFERS) | OUTSIDE_STAGES),
        (Stage::ALL_GRAPHICS, union(PIPELINES[0])),
        (Stage::ALL_TRANSFER, union(&TRANSFERS)),
        (Stage::VERTEX_INPUT, Stage::INDEX_INPUT | Stage::VERTEX_ATTRIBUTE_INPUT),
        (Stage::PRE_RASTERIZATION_SHADERS, Stage::VERTEX_SHADER),
        (Stage::TOP_OF_PIPE, Stage::NONE),
        (Stage::BOTTOM_OF_PIPE, Stage::NONE),
    ];
    let spell_out = |stages: Stage, (shorthand, meaning): (Stage, Stage)| match mask.contains(shorthand) {
        true => (stages & !shorthand) | meaning,
        false => stages,
    };
    shorthands.into_iter().fold(mask, spell_out)
}

/// What a source mask waits for: its stages, and the logically earlier ones.
pub fn first_scope(mask: Stage) -> Stage {
    let named = named_stages(if mask.contains(Stage::BOTTOM_OF_PIPE) { mask | Stage::ALL_COMMANDS } else { mask });
    let up_to_last_named = |pipeline: &[Stage]| {
        pipeline.iter().rposition(|&stage| named.contains(stage)).map_or(Stage::NONE, |last| union(&pipeline[..=last]))
    };
    named | union(&PIPELINES.map(up_to_last_named))
}

/// What a destination mask holds back: its stages, and the logically later ones.
pub fn second_scope(mask: Stage) -> Stage {
    let named = named_stages(if mask.contains(Stage::TOP_OF_PIPE) { mask | Stage::ALL_COMMANDS } else { mask });
    let from_first_named = |pipeline: &[Stage]| {
        pipeline.iter().position(|&stage| named.contains(stage)).map_or(Stage::NONE, |first| union(&pipeline[first..]))
    };
    named | union(&PIPELINES.map(from_first_named))
}

/// The single accesses that a mask names.
pub fn named_accesses(mask: Access) -> Access {
    let all = ACCESSES.iter().fold(Access::NONE, |all, &(access, _)| all | access);
    let every_shorthand = Access::MEMORY_READ | Access::MEMORY_WRITE | Access::SHADER_READ | Access::SHADER_WRITE;
    let shorthands = [
        (Access::MEMORY_READ, all & !WRITES),
        (Access::MEMORY_WRITE, WRITES),
        (Access::SHADER_READ, Access::SHADER_SAMPLED_READ | Access::SHADER_STORAGE_READ),
        (Access::SHADER_WRITE, Access::SHADER_STORAGE_WRITE),
    ];
    let meant = shorthands.into_iter().filter(|&(shorthand, _)| mask.contains(shorthand));
    meant.fold(mask, |accesses, (_, meaning)| accesses | meaning) & !every_shorthand
}

/// Why a barrier may not name this stage mask with this access mask, if it may not.
pub fn misfit(stages: Stage, accesses: Access) -> Option<String> {
    let optional_stages = stages & !union(&STAGES);
    let optional_accesses = ACCESSES.iter().fold(accesses, |rest, &(access, _)| rest & !access);
    if !optional_stages.is_empty() {
        return Some(format!("{optional_stages:?}, which needs a feature that the device was not opened with"));
    }
    if !optional_accesses.is_empty() {
        return Some(format!("{optional_accesses:?}, which needs a feature that the device was not opened with"));
    }
    let is_stranded = |&&(access, makers): &&(Access, &[Stage])| {
        accesses.contains(access) && !makers.is_empty() && !named_stages(stages).intersects(union(makers))
    };
    let (access, _) = ACCESSES.iter().find(is_stranded)?;
    Some(format!("{access:?} without a stage that can make that access"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_scope_reaches_along_its_own_pipeline_only() {
        assert!(first_scope(Stage::COLOR_ATTACHMENT_OUTPUT).contains(Stage::FRAGMENT_SHADER));
        assert!(
            !first_scope(Stage::FRAGMENT_SHADER).intersects(Stage::COMPUTE_SHADER | Stage::COLOR_ATTACHMENT_OUTPUT)
        );
        assert!(second_scope(Stage::DRAW_INDIRECT).contains(Stage::COMPUTE_SHADER | Stage::COLOR_ATTACHMENT_OUTPUT));
        assert_eq!([first_scope(Stage::BLIT), second_scope(Stage::BLIT)], [Stage::BLIT; 2]);
    }

    #[test]
    fn the_ends_of_the_pipe_mean_everything_or_nothing_and_carry_no_access() {
        assert_eq!([first_scope(Stage::TOP_OF_PIPE), second_scope(Stage::BOTTOM_OF_PIPE)], [Stage::NONE; 2]);
        assert_eq!(first_scope(Stage::BOTTOM_OF_PIPE), first_scope(Stage::ALL_COMMANDS));
        assert_eq!(second_scope(Stage::TOP_OF_PIPE), second_scope(Stage::ALL_COMMANDS));
        assert!(misfit(Stage::TOP_OF_PIPE, Access::SHADER_READ).is_some());
    }

    #[test]
    fn all_commands_leaves_the_host_out() {
        assert!(misfit(Stage::ALL_COMMANDS, Access::HOST_READ).is_some());
        assert!(misfit(Stage::ALL_COMMANDS, Access::TRANSFER_READ | Access::MEMORY_WRITE).is_none());
    }
}
