//! Reads the materials, and decodes the images that the shown ones use.

use super::naming::{item, label};
use super::nodes::Shape;
use super::schema::{self, TextureUse};
use super::source::Source;
use crate::limits;
use crate::scene::files::{self, Forbidden};
use crate::scene::material::{AlphaMode, Image, Material, Texture, TextureSlot, Wrap};
use anyhow::{Context, Result, ensure};
use glam::{Affine2, Vec3};
use rayon::prelude::*;
use std::borrow::Cow;
use std::collections::{BTreeSet, HashMap};

pub struct Materials {
    pub materials: Vec<Material>,
    pub uv_sets: Vec<Vec<u32>>,
    pub images: Vec<Image>,
}

pub fn read(source: &Source, shapes: &[Shape]) -> Result<Materials> {
    let document = &source.document;
    let meshes: BTreeSet<_> = shapes.iter().map(|shape| shape.mesh).collect();
    let used: BTreeSet<_> = meshes
        .iter()
        .flat_map(|&mesh| &document.meshes[mesh].primitives)
        .flat_map(schema::Primitive::materials_in_any_variant)
        .collect();

    let (mut materials, mut uv_sets) = (Vec::new(), Vec::new());
    for (index, json) in document.materials.iter().enumerate() {
        let name = label("material", index, json.name.as_deref().unwrap_or_default());
        // One that nothing shows keeps its number, but must not cost textures or shader features.
        let (material, uses) =
            if used.contains(&Some(index)) { factors(json) } else { (Material::matte(Vec3::ONE), Vec::new()) };
        let (mut material, mut sets) =
            (Material { name: json.name.clone().unwrap_or_default(), ..material }, Vec::new());
        for (slot, json) in uses {
            material.textures.extend(texture(source, &name, slot, json, &mut sets).with_context(|| name.clone())?);
        }
        // Its tangents need coordinates to follow.
        if material.anisotropy > 0.0 && sets.is_empty() {
            sets.push(0);
        }
        materials.push(material);
        uv_sets.push(sets);
    }
    if used.contains(&None) {
        materials.push(Material { name: "default".into(), ..Material::default() });
        uv_sets.push(Vec::new());
    }

    let wanted: BTreeSet<_> =
        materials.iter().flat_map(|material| &material.textures).map(|texture| texture.image).collect();
    let (numbers, images): (Vec<_>, Vec<_>) = decode_images(source, &wanted)?.into_iter().unzip();
    let positions: HashMap<_, _> = numbers.into_iter().zip(0..).collect();
    for material in &mut materials {
        // Without its texture, a glow that was meant for a few texels would cover the whole surface.
        if material.texture(TextureSlot::Emission).is_some_and(|texture| !positions.contains_key(&texture.image)) {
            material.emission = Vec3::ZERO;
        }
        material
            .textures
            .retain_mut(|texture| positions.get(&texture.image).map(|&position| texture.image = position).is_some());
    }
    Ok(Materials { materials, uv_sets, images })
}

/// The material without its textures, and the textures that it names.
fn factors(json: &schema::Material) -> (Material, Vec<(TextureSlot, &TextureUse)>) {
    let (pbr, extensions) = (&json.pbr_metallic_roughness, &json.extensions);
    let schema::MaterialExtensions { specular, transmission, volume, clearcoat, sheen, .. } = extensions;
    let schema::MaterialExtensions { iridescence, anisotropy, diffuse_transmission, .. } = extensions;
    let share = |value: f32| value.clamp(0.0, 1.0);
    let colour = |values: &[f32]| Vec3::from_slice(values).map(share);
    let emission = Vec3::from(json.emissive_factor).clamp(Vec3::ZERO, Vec3::splat(1e9));
    let excess = emission.max_element().max(1.0);
    let absorption =
        |distance: f32| -colour(&volume.attenuation_color).map(|share| share.max(1e-9).ln()) / distance.max(1e-20);
    let mut material = Material {
        name: String::new(),
        colour: colour(&pbr.base_color_factor),
        alpha: share(pbr.base_color_factor[3]),
        alpha_mode: match json.alpha_mode.as_str() {
            "MASK" => AlphaMode::Mask(json.alpha_cutoff.clamp(0.0, 2.0)),
            "BLEND" => AlphaMode::Blend,
            _ => AlphaMode::Opaque,
        },
        metallic: share(pbr.metallic_factor),
        roughness: share(pbr.roughness_factor),
        emission: emission / excess,
        emission_strength: (excess * extensions.emissive_strength.emissive_strength).clamp(0.0, 1e12),
        // Zero is the specification's way to ask for a Fresnel term of 1.
        ior: if extensions.ior.ior == 0.0 { 0.0 } else { extensions.ior.ior.clamp(1.0, 1000.0) },
        specular: share(specular.specular_factor),
        specular_colour: Vec3::from(specular.specular_color_factor).clamp(Vec3::ZERO, Vec3::splat(1e6)),
        transmission: share(transmission.transmission_factor),
        absorption: (volume.thickness_factor > 0.0)
            .then(|| volume.attenuation_distance.filter(|&distance| distance > 0.0).map_or(Vec3::ZERO, absorption)),
        thickness: volume.thickness_factor.clamp(0.0, 1e9),
        dispersion: extensions.dispersion.dispersion.clamp(0.0, 100.0),
        diffuse_transmission: share(diffuse_transmission.diffuse_transmission_factor),
        diffuse_transmission_colour: colour(&diffuse_transmission.diffuse_transmission_color_factor),
        iridescence: share(iridescence.iridescence_factor),
        iridescence_ior: iridescence.iridescence_ior.clamp(1.0, 1000.0),
        iridescence_thinnest: iridescence.iridescence_thickness_minimum.clamp(0.0, 1e6),
        iridescence_thickness: iridescence.iridescence_thickness_maximum.clamp(0.0, 1e6),
        anisotropy: share(anisotropy.anisotropy_strength),
        anisotropy_rotation: anisotropy.anisotropy_rotation.clamp(-1e6, 1e6).to_degrees() % 360.0,
        clearcoat: share(clearcoat.clearcoat_factor),
        clearcoat_roughness: share(clearcoat.clearcoat_roughness_factor),
        sheen: colour(&sheen.sheen_color_factor),
        sheen_roughness: share(sheen.sheen_roughness_factor),
        double_sided: json.double_sided,
        unlit: extensions.unlit.is_some(),
        textures: Vec::new(),
    };
    let mut uses =
        vec![(TextureSlot::Base, &pbr.base_color_texture), (TextureSlot::MetalRough, &pbr.metallic_roughness_texture)];
    if let Some(old) = &extensions.specular_glossiness {
        // A dielectric whose reflectance is given outright.
        (material.colour, material.alpha) = (colour(&old.diffuse_factor), share(old.diffuse_factor[3]));
        (material.metallic, material.roughness) = (0.0, 1.0 - share(old.glossiness_factor));
        (material.ior, material.specular_colour) = (1.5, colour(&old.specular_factor) / 0.04);
        uses = vec![
            (TextureSlot::Base, &old.diffuse_texture),
            (TextureSlot::SpecularGloss, &old.specular_glossiness_texture),
        ];
    }
    uses.extend([
        (TextureSlot::Normal, &json.normal_texture),
        (TextureSlot::Emission, &json.emissive_texture),
        (TextureSlot::Transmission, &transmission.transmission_texture),
        (TextureSlot::Specular, &specular.specular_texture),
        (TextureSlot::SpecularColour, &specular.specular_color_texture),
        (TextureSlot::Clearcoat, &clearcoat.clearcoat_texture),
        (TextureSlot::ClearcoatRough, &clearcoat.clearcoat_roughness_texture),
        (TextureSlot::ClearcoatNormal, &clearcoat.clearcoat_normal_texture),
        (TextureSlot::SheenColour, &sheen.sheen_color_texture),
        (TextureSlot::SheenRough, &sheen.sheen_roughness_texture),
        (TextureSlot::Iridescence, &iridescence.iridescence_texture),
        (TextureSlot::IridescenceThickness, &iridescence.iridescence_thickness_texture),
        (TextureSlot::Anisotropy, &anisotropy.anisotropy_texture),
        (TextureSlot::DiffuseTransmission, &diffuse_transmission.diffuse_transmission_texture),
        (TextureSlot::DiffuseTransmissionColour, &diffuse_transmission.diffuse_transmission_color_texture),
    ]);
    (material, uses.into_iter().filter_map(|(slot, json)| Some((slot, json.as_ref()?))).collect())
}

/// Its `image` is still the file's number.
fn texture(
    source: &Source,
    material: &str,
    slot: TextureSlot,
    json: &TextureUse,
    sets: &mut Vec<u32>,
) -> Result<Option<Texture>> {
    let (texture, transform) = (item(&source.document.textures, json.index, "texture")?, &json.extensions.transform);
    let Some(image) = texture.extensions.webp.source.or(texture.extensions.basisu.source).or(texture.source) else {
        source
            .warn(format!("texture {} of {material} is left out: it has no PNG, JPEG, WebP or KTX2 image", json.index));
        return Ok(None);
    };
    item(&source.document.images, image, "image")?;
    let set = transform.tex_coord.unwrap_or(json.tex_coord);
    if !sets.contains(&set) && sets.len() < 2 {
        sets.push(set);
    }
    let Some(uv_set) = sets.iter().position(|&known| known == set) else {
        source.warn(format!(
            "texture {} of {material} is left out: a material can use only two sets of coordinates",
            json.index
        ));
        return Ok(None);
    };
    let sampler = texture.sampler.map(|index| item(&source.document.samplers, index, "sampler")).transpose()?;
    let wrap = |code| match code {
        33071 => Wrap::Clamp,
        33648 => Wrap::Mirror,
        _ => Wrap::Repeat,
    };
    // glTF turns the coordinates counter-clockwise with v pointing down.
    let transform =
        Affine2::from_scale_angle_translation(transform.scale.into(), -transform.rotation, transform.offset.into());
    ensure!(transform.is_finite(), "its texture transform is not finite");
    Ok(Some(Texture {
        slot,
        image,
        uv_set: uv_set as u32,
        transform,
        wrap: sampler.map_or([Wrap::Repeat; 2], |sampler| [sampler.wrap_s, sampler.wrap_t].map(wrap)),
        nearest: sampler.is_some_and(|sampler| sampler.mag_filter == 9728),
        scale: json.scale.clamp(-1e6, 1e6),
    }))
}

/// Those that can be read, with their numbers. All sizes are checked before any image is decoded.
fn decode_images(source: &Source, wanted: &BTreeSet<usize>) -> Result<Vec<(usize, Image)>> {
    limits::check("textures", wanted.len() as u64, limits::TEXTURES)?;
    let name = |number: usize| {
        let json = &source.document.images[number];
        label(
            "image",
            number,
            json.uri.as_deref().filter(|uri| !uri.starts_with("data:")).or(json.name.as_deref()).unwrap_or_default(),
        )
    };
    let leave_out = |number, error: anyhow::Error| source.warn(format!("{} is left out: {error:#}", name(number)));

    let (mut encoded, mut texels) = (Vec::new(), 0);
    for &number in wanted {
        let json = &source.document.images[number];
        let bytes = match (&json.uri, json.buffer_view) {
            (Some(uri), _) => source.buffers.allowed.read(uri).map(Cow::from),
            (None, Some(view)) => Ok(source.buffers.view(view).with_context(|| name(number))?.0.into()),
            (None, None) => Err(anyhow::anyhow!("it has no data")),
        };
        match bytes.and_then(|bytes| Ok((files::unpanicking(|| files::image_size(&bytes))?, bytes))) {
            Ok(([width, height], bytes)) => {
                limits::check("texels a side", width.max(height), limits::TEXTURE_SIDE)
                    .with_context(|| name(number))?;
                texels += width * height;
                limits::check("texels in all", texels, limits::TEXELS)?;
                encoded.push((number, bytes));
            }
            Err(error) if error.is::<Forbidden>() => return Err(error.context(name(number))),
            Err(error) => leave_out(number, error),
        }
    }
    limits::check_memory("its textures", 4 * texels)?;
    let decode = |number, bytes: &[u8]| {
        let image = files::unpanicking(|| files::decode_texture(bytes))?;
        files::damage(bytes).into_iter().for_each(|damage| source.warn(format!("{}: {damage}", name(number))));
        Ok(image)
    };
    let decoded = encoded.into_par_iter().map(|(number, bytes)| (number, decode(number, &bytes)));
    Ok(decoded
        .filter_map(|(number, image)| image.map(|image| (number, image)).map_err(|error| leave_out(number, error)).ok())
        .collect())
}
