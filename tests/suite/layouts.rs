//! Rust's structs against the offsets in the compiled SPIR-V.

use meanlight::internals::*;
use meanlight::scene::packed::*;
use meanlight::scene::{Sphere, Spheres};
use std::collections::HashMap;
use std::mem::offset_of;

/// Each struct's members with their offsets, read straight from the module's names and decorations.
fn reflect(spirv: &[u8]) -> Vec<(String, Vec<(String, usize)>)> {
    let words: Vec<u32> = bytemuck::pod_collect_to_vec(spirv);
    let (mut names, mut members, mut structs) = (HashMap::new(), HashMap::new(), HashMap::<u32, Vec<_>>::new());
    for instruction in instructions(&words) {
        match *instruction {
            [head, id, ..] if head as u16 == 5 => _ = names.insert(id, string(&instruction[2..])),
            [head, id, member, ..] if head as u16 == 6 => _ = members.insert((id, member), string(&instruction[3..])),
            [head, id, member, 35, offset] if head as u16 == 72 => {
                structs.entry(id).or_default().push((members[&(id, member)].clone(), offset as usize))
            }
            _ => {}
        }
    }
    structs.into_iter().map(|(id, fields)| (names[&id].clone(), fields)).collect()
}

fn string(words: &[u32]) -> String {
    std::ffi::CStr::from_bytes_until_nul(bytemuck::cast_slice(words)).unwrap().to_str().unwrap().to_owned()
}

fn instructions(words: &[u32]) -> impl Iterator<Item = &[u32]> {
    let mut rest = &words[5..];
    std::iter::from_fn(move || rest.split_off(..(*rest.first()? >> 16) as usize))
}

macro_rules! assert_layout {
    ($spirv:expr, $name:ident: $($field:ident)*) => {{
        let expected = vec![$((stringify!($field).to_owned(), offset_of!($name, $field))),*];
        let found: Vec<_> = reflect($spirv).into_iter().filter(|(name, _)| name == stringify!($name)).collect();
        assert!(!found.is_empty(), "no {} in the shader", stringify!($name));
        found.iter().for_each(|(_, fields)| assert_eq!(*fields, expected));
    }};
}

#[test]
fn structs_match_the_shaders() {
    assert_layout!(FRAME.trace_spheres, TraceConstants: eye first_sample corner sample_count right samples_held down seed size
        tile_origin depth orthographic lens_radius focus_distance);
    assert_layout!(FRAME.trace_spheres, Spheres: large small floor_albedo sky_strength);
    assert_layout!(FRAME.trace_spheres, Sphere: centre radius albedo);
    assert_layout!(FRAME.resolve, ResolveConstants: size samples exposure dark);
    assert_layout!(MEASURE_NOISE, NoiseConstants: size samples brightness_is_known);
    assert_layout!(MEASURE_NOISE, NoiseSums: brightness_sums noise_sums);
    assert_layout!(MAGNIFY, MagnifyConstants: size centre);
    for stage in PANEL {
        assert_layout!(stage, PanelConstants: atlas atlas_size screen_size target_encodes_srgb);
    }
}

#[test]
fn a_models_structs_match_the_shaders() {
    let shader = FRAME.trace_model;
    assert_layout!(shader, ModelUniforms: corners vertices instances materials textures lamps lamp_cdf lights environment
        environment_cdfs albedo_table environment_size root lamp_count lamp_candidates light_count environment_strength environment_turns);
    assert_layout!(shader, Triangle: a material b corners c id);
    assert_layout!(shader, Vertex: uvs colour tangent normal);
    assert_layout!(shader, Instance: to_object to_world root);
    assert_layout!(shader, PackedMaterial: base_colour emission lamp_density f0 specular sheen_colour sheen_roughness absorption ior
        metallic roughness transmission clearcoat clearcoat_roughness alpha_cutoff flags first_texture texture_count base_texture emission_texture);
    assert_layout!(shader, PackedTexture: u_row slot v_row uv_set texels size wrap flags scale);
    assert_layout!(shader, PackedLight: position inverse_range direction directional intensity cone_scale cone_offset);

    let words: Vec<u32> = bytemuck::pod_collect_to_vec(shader);
    let element_of =
        |array: u32| instructions(&words).find(|one| one[0] as u16 == 29 && one[1] == array).map(|one| one[2]);
    let name_of =
        |id: u32| instructions(&words).find(|one| one[0] as u16 == 5 && one[1] == id).map(|one| string(&one[2..]));
    let strides = instructions(&words).filter(|one| one[0] as u16 == 71 && one[2] == 6);
    let strides: HashMap<_, _> =
        strides.filter_map(|one| Some((name_of(element_of(one[1])?)?, one[3] as usize))).collect();
    let sizes = [
        ("Triangle", size_of::<Triangle>()),
        ("Vertex", size_of::<Vertex>()),
        ("Instance", size_of::<Instance>()),
        ("PackedMaterial", size_of::<PackedMaterial>()),
        ("PackedTexture", size_of::<PackedTexture>()),
        ("PackedLight", size_of::<PackedLight>()),
    ];
    assert_eq!(strides, sizes.map(|(name, size)| (name.to_owned(), size)).into());
}

#[test]
fn the_group_size_matches_the_shaders() {
    for spirv in [FRAME.trace_spheres, FRAME.trace_model, FRAME.resolve, MEASURE_NOISE, MAGNIFY] {
        let words: Vec<u32> = bytemuck::pod_collect_to_vec(spirv);
        let local_size =
            instructions(&words).find(|instruction| instruction[0] as u16 == 16 && instruction[2] == 17).unwrap();
        assert_eq!(local_size[3..], [GROUP[0], GROUP[1], 1]);
    }
}
