//! The parts of glTF 2.0 and its extensions that are read, with the specification's defaults.
//!
//! Whatever is not here (extras, unknown extensions) is skipped unread, so that a flaw in it cannot keep
//! a model from opening. An animation is read only when it is played, for the same reason.

use serde::de::{DeserializeOwned, Error};
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use std::collections::BTreeMap;

/// Declares structs whose fields are all optional in JSON. `= value` gives a default other than Rust's.
macro_rules! objects {
    ($($name:ident { $($(#[$attribute:meta])* $field:ident: $kind:ty $(= $default:expr)?,)* })*) => {$(
        #[derive(Deserialize)]
        #[serde(default, rename_all = "camelCase")]
        pub struct $name {
            $($(#[$attribute])* #[serde(deserialize_with = "with_whole_numbers")] pub $field: $kind,)*
        }

        impl Default for $name {
            fn default() -> Self {
                Self { $($field: objects!(@default $($default)?),)* }
            }
        }
    )*};
    (@default) => { Default::default() };
    (@default $default:expr) => { $default };
}

/// glTF allows an integer to be written as `24.0` or `1e3`, which serde takes for a fraction.
fn with_whole_numbers<'de, D: Deserializer<'de>, T: DeserializeOwned>(input: D) -> Result<T, D::Error> {
    fn make_whole(value: &mut Value) {
        match value {
            Value::Array(entries) => entries.iter_mut().for_each(make_whole),
            Value::Object(entries) => entries.values_mut().for_each(make_whole),
            _ => {
                if let Some(number) =
                    value.as_f64().filter(|number| number.fract() == 0.0 && (0.0..1e15).contains(number))
                {
                    *value = (number as u64).into();
                }
            }
        }
    }
    let mut value = Value::deserialize(input)?;
    make_whole(&mut value);
    serde_path_to_error::deserialize(value).map_err(|error| match error.path().iter().len() {
        0 => D::Error::custom(error.inner()),
        _ => D::Error::custom(error),
    })
}

/// What a required index is when it is missing. It is in no list, so using it gives an error.
pub const MISSING: usize = u32::MAX as usize;

pub type Attributes = BTreeMap<String, usize>;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Asset {
    pub version: String,
    pub min_version: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Document {
    pub asset: Asset,
    #[serde(default, deserialize_with = "with_whole_numbers")]
    pub scene: Option<usize>,
    #[serde(default)]
    pub scenes: Vec<Scene>,
    #[serde(default)]
    pub nodes: Vec<Node>,
    #[serde(default)]
    pub meshes: Vec<Mesh>,
    #[serde(default)]
    pub skins: Vec<Skin>,
    #[serde(default)]
    pub cameras: Vec<Camera>,
    #[serde(default)]
    pub accessors: Vec<Accessor>,
    #[serde(default)]
    pub buffer_views: Vec<BufferView>,
    #[serde(default)]
    pub buffers: Vec<Buffer>,
    #[serde(default)]
    pub materials: Vec<Material>,
    #[serde(default)]
    pub textures: Vec<Texture>,
    #[serde(default)]
    pub samplers: Vec<Sampler>,
    #[serde(default)]
    pub images: Vec<Image>,
    #[serde(default)]
    pub animations: Value,
    #[serde(default)]
    pub extensions_used: Vec<String>,
    #[serde(default)]
    pub extensions_required: Vec<String>,
    #[serde(default)]
    pub extensions: DocumentExtensions,
}

objects! {
    DocumentExtensions {
        #[serde(rename = "KHR_lights_punctual")] punctual: Lights,
        #[serde(rename = "KHR_materials_variants")] variants: Variants,
    }
    Variants { variants: Vec<Variant>, }
    Variant { name: String, }
    Lights { lights: Vec<Light>, }
    Light { #[serde(rename = "type")] kind: String, color: [f32; 3] = [1.0; 3], intensity: f32 = 1.0, range: Option<f32>, spot: Spot, }
    Spot { inner_cone_angle: f32, outer_cone_angle: f32 = std::f32::consts::FRAC_PI_4, }

    Scene { name: Option<String>, nodes: Vec<usize>, }
    Node {
        name: Option<String>,
        children: Vec<usize>,
        matrix: Option<Box<[f64; 16]>>,
        translation: [f64; 3],
        rotation: [f64; 4] = [0.0, 0.0, 0.0, 1.0],
        scale: [f64; 3] = [1.0; 3],
        mesh: Option<usize>,
        skin: Option<usize>,
        camera: Option<usize>,
        weights: Option<Vec<f32>>,
        extensions: NodeExtensions,
    }
    NodeExtensions {
        #[serde(rename = "KHR_lights_punctual")] punctual: Option<LightUse>,
        #[serde(rename = "EXT_mesh_gpu_instancing")] instancing: Option<Instancing>,
        #[serde(rename = "KHR_node_visibility")] visibility: Visibility,
    }
    Visibility { visible: bool = true, }
    LightUse { light: usize = MISSING, }
    Instancing { attributes: Attributes, }
    Skin { joints: Vec<usize>, inverse_bind_matrices: Option<usize>, }
    Camera { name: Option<String>, #[serde(rename = "type")] kind: String, perspective: Perspective, orthographic: Orthographic, }
    Perspective { yfov: f64, }
    Orthographic { ymag: f64, }

    Animation { channels: Vec<Channel>, samplers: Vec<AnimationSampler>, }
    Channel { sampler: usize = MISSING, target: ChannelTarget, }
    ChannelTarget { node: Option<usize>, path: String, }
    AnimationSampler { input: usize = MISSING, output: usize = MISSING, interpolation: String = "LINEAR".into(), }

    Mesh { name: Option<String>, primitives: Vec<Primitive>, weights: Vec<f32>, }
    Primitive {
        attributes: Attributes,
        indices: Option<usize>,
        material: Option<usize>,
        mode: u32 = 4,
        targets: Vec<Attributes>,
        extensions: PrimitiveExtensions,
    }
    PrimitiveExtensions {
        #[serde(rename = "KHR_draco_mesh_compression")] draco: Option<Draco>,
        #[serde(rename = "KHR_materials_variants")] variants: Mappings,
    }
    Mappings { mappings: Vec<Mapping>, }
    Mapping { material: usize = MISSING, variants: Vec<usize>, }
    Draco { buffer_view: usize = MISSING, attributes: Attributes, }

    Accessor {
        buffer_view: Option<usize>,
        byte_offset: usize,
        component_type: u32,
        normalized: bool,
        count: usize,
        #[serde(rename = "type")] kind: String,
        sparse: Option<Sparse>,
    }
    Sparse { count: usize, indices: SparsePart, values: SparsePart, }
    SparsePart { buffer_view: usize = MISSING, byte_offset: usize, component_type: u32, }
    BufferView { buffer: usize = MISSING, byte_offset: usize, byte_length: usize, byte_stride: usize, extensions: ViewExtensions, }
    ViewExtensions { #[serde(rename = "EXT_meshopt_compression", alias = "KHR_meshopt_compression")] meshopt: Option<Meshopt>, }
    Meshopt {
        buffer: usize = MISSING,
        byte_offset: usize,
        byte_length: usize,
        byte_stride: usize,
        count: usize,
        mode: String,
        filter: String = "NONE".into(),
    }
    Buffer { uri: Option<String>, }

    Texture { sampler: Option<usize>, source: Option<usize>, extensions: TextureExtensions, }
    TextureExtensions {
        #[serde(rename = "EXT_texture_webp")] webp: TextureSource,
        #[serde(rename = "KHR_texture_basisu")] basisu: TextureSource,
    }
    TextureSource { source: Option<usize>, }
    Sampler { mag_filter: u32, wrap_s: u32, wrap_t: u32, }
    Image { name: Option<String>, uri: Option<String>, buffer_view: Option<usize>, }
    TextureUse { index: usize = MISSING, tex_coord: u32, scale: f32 = 1.0, extensions: UseExtensions, }
    UseExtensions { #[serde(rename = "KHR_texture_transform")] transform: Transform, }
    Transform { offset: [f32; 2], rotation: f32, scale: [f32; 2] = [1.0; 2], tex_coord: Option<u32>, }

    Material {
        name: Option<String>,
        pbr_metallic_roughness: MetallicRoughness,
        normal_texture: Option<TextureUse>,
        emissive_factor: [f32; 3],
        emissive_texture: Option<TextureUse>,
        alpha_mode: String,
        alpha_cutoff: f32 = 0.5,
        double_sided: bool,
        extensions: MaterialExtensions,
    }
    MetallicRoughness {
        base_color_factor: [f32; 4] = [1.0; 4],
        base_color_texture: Option<TextureUse>,
        metallic_factor: f32 = 1.0,
        roughness_factor: f32 = 1.0,
        metallic_roughness_texture: Option<TextureUse>,
    }
    MaterialExtensions {
        #[serde(rename = "KHR_materials_emissive_strength")] emissive_strength: EmissiveStrength,
        #[serde(rename = "KHR_materials_ior")] ior: Ior,
        #[serde(rename = "KHR_materials_specular")] specular: Specular,
        #[serde(rename = "KHR_materials_transmission")] transmission: Transmission,
        #[serde(rename = "KHR_materials_volume")] volume: Volume,
        #[serde(rename = "KHR_materials_clearcoat")] clearcoat: Clearcoat,
        #[serde(rename = "KHR_materials_sheen")] sheen: Sheen,
        #[serde(rename = "KHR_materials_iridescence")] iridescence: Iridescence,
        #[serde(rename = "KHR_materials_anisotropy")] anisotropy: Anisotropy,
        #[serde(rename = "KHR_materials_dispersion")] dispersion: Dispersion,
        #[serde(rename = "KHR_materials_diffuse_transmission")] diffuse_transmission: DiffuseTransmission,
        #[serde(rename = "KHR_materials_unlit")] unlit: Option<serde::de::IgnoredAny>,
        #[serde(rename = "KHR_materials_pbrSpecularGlossiness")] specular_glossiness: Option<SpecularGlossiness>,
    }
    EmissiveStrength { emissive_strength: f32 = 1.0, }
    Ior { ior: f32 = 1.5, }
    Specular {
        specular_factor: f32 = 1.0,
        specular_texture: Option<TextureUse>,
        specular_color_factor: [f32; 3] = [1.0; 3],
        specular_color_texture: Option<TextureUse>,
    }
    Transmission { transmission_factor: f32, transmission_texture: Option<TextureUse>, }
    Volume { thickness_factor: f32, attenuation_distance: Option<f32>, attenuation_color: [f32; 3] = [1.0; 3], }
    Clearcoat {
        clearcoat_factor: f32,
        clearcoat_texture: Option<TextureUse>,
        clearcoat_roughness_factor: f32,
        clearcoat_roughness_texture: Option<TextureUse>,
        clearcoat_normal_texture: Option<TextureUse>,
    }
    Sheen {
        sheen_color_factor: [f32; 3],
        sheen_color_texture: Option<TextureUse>,
        sheen_roughness_factor: f32,
        sheen_roughness_texture: Option<TextureUse>,
    }
    Iridescence {
        iridescence_factor: f32,
        iridescence_texture: Option<TextureUse>,
        iridescence_ior: f32 = 1.3,
        iridescence_thickness_minimum: f32 = 100.0,
        iridescence_thickness_maximum: f32 = 400.0,
        iridescence_thickness_texture: Option<TextureUse>,
    }
    Anisotropy { anisotropy_strength: f32, anisotropy_rotation: f32, anisotropy_texture: Option<TextureUse>, }
    Dispersion { dispersion: f32, }
    DiffuseTransmission {
        diffuse_transmission_factor: f32,
        diffuse_transmission_texture: Option<TextureUse>,
        diffuse_transmission_color_factor: [f32; 3] = [1.0; 3],
        diffuse_transmission_color_texture: Option<TextureUse>,
    }
    SpecularGlossiness {
        diffuse_factor: [f32; 4] = [1.0; 4],
        diffuse_texture: Option<TextureUse>,
        specular_factor: [f32; 3] = [1.0; 3],
        glossiness_factor: f32 = 1.0,
        specular_glossiness_texture: Option<TextureUse>,
    }
}

impl Primitive {
    pub fn material_in(&self, variant: Option<usize>) -> Option<usize> {
        let is_for_it = |mapping: &&Mapping| variant.is_some_and(|variant| mapping.variants.contains(&variant));
        self.extensions.variants.mappings.iter().find(is_for_it).map(|mapping| mapping.material).or(self.material)
    }

    pub fn materials_in_any_variant(&self) -> impl Iterator<Item = Option<usize>> {
        self.extensions.variants.mappings.iter().map(|mapping| Some(mapping.material)).chain([self.material])
    }
}
