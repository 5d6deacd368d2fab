//! Rust's structs against the offsets in the compiled SPIR-V.

use meanlight::internals::*;
use meanlight::scene::packed::*;
use meanlight::scene::{Sphere, Spheres};
use spirq::prelude::{ConstantValue, Type};
use spirq::ty::StructType;
use std::mem::offset_of;

// The program has this module only with the feature `live-shaders`.
#[allow(dead_code)]
#[path = "../../src/shaders/reflect.rs"]
mod reflection;

/// Each struct that the host shares with the shader, with its stride if it stands in an array.
fn structs(spirv: &[u8]) -> Vec<(StructType, Option<usize>)> {
    fn within(kind: &Type) -> Vec<(StructType, Option<usize>)> {
        let Type::Struct(own) = kind else { return Vec::new() };
        own.members.iter().flat_map(|member| within(&member.ty)).chain([(own.clone(), None)]).collect()
    }
    let interface = reflection::reflect(spirv).unwrap();
    let in_arrays = interface.array_structs.into_iter().map(|(element, stride)| (element, Some(stride)));
    interface.variables.iter().flat_map(|variable| within(variable.ty())).chain(in_arrays).collect()
}

macro_rules! assert_layout {
    ($spirv:expr, $name:ident: $($field:ident)*) => {{
        let expected = vec![$((stringify!($field).to_owned(), offset_of!($name, $field))),*];
        let mut found = structs(&$spirv);
        found.retain(|(kind, _)| kind.name() == Some(stringify!($name)));
        assert!(!found.is_empty(), "no {} in the shader", stringify!($name));
        for (kind, stride) in found {
            let members = kind.members.into_iter().map(|member| (member.name.unwrap(), member.offset.unwrap()));
            assert_eq!(members.collect::<Vec<_>>(), expected);
            assert!(stride.is_none_or(|stride| stride == size_of::<$name>()), "{}", stringify!($name));
        }
    }};
}

#[test]
fn structs_match_the_shaders() {
    assert_layout!(FRAME.trace_spheres, TraceConstants: eye first_sample corner sample_count right samples_held down seed size
        tile_origin depth orthographic lens_radius focus_distance guide_address);
    assert_layout!(FRAME.trace_spheres, Spheres: large small floor_albedo sky_strength);
    assert_layout!(FRAME.trace_spheres, Sphere: centre radius albedo);
    assert_layout!(FRAME.resolve, ResolveConstants: size samples exposure dark backdrop_radiance backdrop);
    assert_layout!(MEASURE_NOISE, NoiseConstants: size samples brightness_is_known all_is_subject has_backdrop backdrop_radiance);
    assert_layout!(MEASURE_NOISE, NoiseSums: light_sums pixel_counts brightness_sums noise_sums);
    assert_layout!(REPROJECT, ReprojectConstants: now last moved kept mean_size samples orthographic most_samples first_row);
    assert_layout!(REPROJECT, Sight: right width down height);
    assert_layout!(DENOISE.convolve, DenoiseConstants: picture_size tile_origin size other_size kept_from kept_to first_group samples
        has_backdrop has_lens has_coarser source_planes first_weight);
    assert_layout!(MAGNIFY, MagnifyConstants: size centre);
    assert_layout!(LAB_LATE_WRITE, TearConstants: size tile_origin action is_in_cache);
    for stage in PANEL {
        assert_layout!(stage, PanelConstants: atlas atlas_size screen_size target_encodes_srgb);
    }
}

#[test]
fn a_models_structs_match_the_shaders() {
    let shader = FRAME.trace_model;
    assert_layout!(shader, ModelUniforms: nodes triangles corners vertices instances materials textures lamps lamp_cdfs
        lamp_names lamp_tree lights punctual_tree environment
        environment_cdfs albedo_table glass_table brushed_table environment_size root lamp_count lamp_clusters punctual_clusters light_count environment_strength environment_turns
        light_strength clamp guide_corner guide_side footprint open_floor_radiance floor_material floor_height floor_reach model_height triangles_a_part);
    assert_layout!(shader, Triangle: a material b corners c id);
    assert_layout!(shader, Vertex: uvs colour tangent normal);
    assert_layout!(shader, Instance: to_object to_world root placement);
    assert_layout!(shader, LightNode: centre radius facing power first count start child_count);
    assert_layout!(shader, LampName: placement triangle lamp cluster);
    assert_layout!(shader, PackedMaterial: base_colour emission lamp_density specular_colour specular sheen_colour sheen_roughness absorption ior
        metallic roughness transmission clearcoat clearcoat_roughness alpha_cutoff flags first_texture texture_count base_texture emission_texture
        clearcoat_texture volume_min thickness volume_max dispersion diffuse_transmission_colour diffuse_transmission iridescence
        iridescence_ior iridescence_thinnest iridescence_thickness anisotropy_direction anisotropy);
    assert_layout!(shader, PackedTexture: u_row slot v_row uv_set texels size wrap flags scale);
    assert_layout!(shader, PackedLight: position inverse_range direction directional intensity cone_scale cone_offset);
}

#[test]
fn the_guide_fits_its_buffer() {
    let arrays = reflection::reflect(&FRAME.digest).unwrap().array_structs;
    let stride = |name| arrays.iter().find(|(kind, _)| kind.name() == Some(name)).unwrap().1;
    let [tables, entries] = [code::TABLES, code::TABLE_ENTRIES].map(|count| count as usize);
    let cell = 4 * 8 + stride("Cell") + stride("Notebook") + 4 * tables * (entries + 1 + 2 * entries);
    assert!(64 + cell * code::MOST_CELLS as usize <= meanlight::render::GUIDE_BYTES);
}

#[test]
fn the_group_size_matches_the_shaders() {
    for spirv in [&FRAME.trace_spheres, &FRAME.trace_model, &FRAME.resolve, MEASURE_NOISE, MAGNIFY, LAB_UNDEFINED] {
        let expected = [GROUP[0], GROUP[1], 1].map(ConstantValue::U32);
        assert_eq!(reflection::reflect(spirv).unwrap().group_size, expected);
    }
}

#[test]
fn the_frames_shaders_have_their_source_for_a_debugger() {
    let has = |spirv: &[u8], text: &str| spirv.windows(text.len()).any(|bytes| bytes == text.as_bytes());
    assert!(has(&FRAME.trace_spheres, "shaders/spheres.glsl") && has(&FRAME.trace_spheres, "0.3 + 0.7 *"));
}
