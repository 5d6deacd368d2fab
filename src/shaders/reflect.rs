//! Holds an edited shader against the built-in one, whose bindings and constants the host provides.

use anyhow::{Context, Result};
use spirq::prelude::{ConstantValue, ReflectConfig, Type, Variable};
use spirq::ty::StructType;
use std::mem::discriminant;

pub struct Interface {
    /// Whether the shader uses them or not.
    pub variables: Vec<Variable>,
    pub group_size: Vec<ConstantValue>,
    /// Those that it reads from arrays in buffers, with their strides.
    pub array_structs: Vec<(StructType, usize)>,
}

pub struct Misfit {
    /// Words that lead to the declaration in the source, such as a block's name and then a member's.
    pub words: Vec<String>,
    pub reason: String,
}

/// A shader may leave out what it does not use, and rename things, but not move them.
pub fn first_misfit(edited: &[u8], built_in: &[u8]) -> Result<Option<Misfit>> {
    let (edited, built_in) = (reflect(edited)?, reflect(built_in)?);
    if edited.group_size != built_in.group_size {
        let reason = "the workgroup must keep its size, as the host counts its groups by that".into();
        return Ok(Some(Misfit { words: vec!["local_size_x".into()], reason }));
    }
    let array_misfit = |(element, stride): &(StructType, usize)| {
        let (own, own_stride) = built_in.array_structs.iter().find(|(own, _)| own.name == element.name)?;
        let name = element.name.clone().filter(|_| stride != own_stride || stray_member(element, own).is_some())?;
        Some(Misfit {
            reason: format!("`{name}` does not fit: the host fills an array with another struct"),
            words: vec![name],
        })
    };
    let variable_misfit = edited.variables.iter().find_map(|variable| misfit(variable, &built_in.variables));
    Ok(variable_misfit.or_else(|| edited.array_structs.iter().find_map(array_misfit)))
}

pub fn reflect(spirv: &[u8]) -> Result<Interface> {
    const HEADER_WORDS: usize = 5;
    const OP_SPEC_CONSTANT_OP: u32 = 52;
    // spirq tries to work out each expression of specialization constants, and fails at booleans. No
    // binding depends on one, so they are left out.
    let words: Vec<u32> = bytemuck::pod_collect_to_vec(spirv);
    let (mut kept, mut rest) = (words[..HEADER_WORDS].to_vec(), &words[HEADER_WORDS..]);
    while let Some(&first) = rest.first() {
        let instruction = rest.split_off(..(first >> 16) as usize).context("the SPIR-V is cut short")?;
        kept.extend(instruction.iter().filter(|_| first & 0xFFFF != OP_SPEC_CONSTANT_OP));
    }

    // What lies behind a buffer's address is among the types, and not among the variables.
    let mut types = None;
    let entry_points = ReflectConfig::new().spv(kept).ref_all_rscs(true).reflect_inspect_by(|module, _| {
        types.get_or_insert_with(|| module.ty_reg.iter().map(|(_, kind)| kind.clone()).collect::<Vec<_>>());
    });
    let main = entry_points?.pop().context("the shader has no main")?;
    let array_struct = |kind: Type| match kind {
        Type::Array(array) => Some((array.element_ty.as_struct()?.clone(), array.stride?)),
        _ => None,
    };
    Ok(Interface {
        group_size: main.exec_modes.into_iter().flat_map(|mode| mode.operands).map(|side| side.value).collect(),
        variables: main.vars,
        array_structs: types.into_iter().flatten().filter_map(array_struct).collect(),
    })
}

fn misfit(variable: &Variable, provided: &[Variable]) -> Option<Misfit> {
    let (place, counterpart) = match variable {
        Variable::Descriptor { desc_bind, .. } => (
            format!("at set {}, binding {}", desc_bind.set(), desc_bind.bind()),
            provided.iter().find(|one| matches!(one, Variable::Descriptor { desc_bind: own, .. } if own == desc_bind)),
        ),
        Variable::PushConstant { .. } => {
            ("in the push constants".into(), provided.iter().find(|one| matches!(one, Variable::PushConstant { .. })))
        }
        _ => return None,
    };
    let name = match variable.ty() {
        Type::Struct(StructType { name: Some(block), .. }) => block,
        _ => variable.name().unwrap_or_default(),
    };
    let whole = |reason| Some(Misfit { words: vec![name.to_owned()], reason });
    let Some(counterpart) = counterpart else {
        return whole(format!("`{name}` does not fit: the host binds nothing {place}"));
    };
    let same_kind = match (variable, counterpart) {
        (Variable::Descriptor { desc_ty, nbind, .. }, Variable::Descriptor { desc_ty: own, nbind: count, .. }) => {
            discriminant(desc_ty) == discriminant(own) && nbind == count
        }
        _ => true,
    };
    match (variable.ty(), counterpart.ty()) {
        (Type::Struct(edited), Type::Struct(own)) if same_kind => {
            stray_member(edited, own).map(|(block, member)| Misfit {
                reason: format!(
                    "`{member}` does not fit: the host has something else, or nothing, at its offset {place}"
                ),
                words: vec![block, member],
            })
        }
        (edited, own) if same_kind && edited == own => None,
        _ => whole(format!("`{name}` does not fit: the host binds another type or format {place}")),
    }
}

/// The first member that the host's struct does not have at that offset, with the name of its own struct.
fn stray_member(edited: &StructType, own: &StructType) -> Option<(String, String)> {
    edited.members.iter().find_map(|member| {
        let counterpart = own.members.iter().find(|other| other.offset == member.offset).map(|other| &other.ty);
        let has_moved = own.members.iter().any(|other| other.name == member.name && other.offset != member.offset);
        match (&member.ty, counterpart.filter(|_| !has_moved)) {
            (Type::Struct(edited), Some(Type::Struct(own))) => stray_member(edited, own),
            (
                Type::DevicePointer(_) | Type::DeviceAddress(_),
                Some(Type::DevicePointer(_) | Type::DeviceAddress(_)),
            ) => None,
            (edited, Some(own)) if edited == own => None,
            _ => Some((edited.name.clone().unwrap_or_default(), member.name.clone().unwrap_or_default())),
        }
    })
}
