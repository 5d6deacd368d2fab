//! Writes small glTF files.

use super::program::Folder;
use base64::Engine;
use meanlight::Scene;
use meanlight::scene::Model;
use serde_json::{Value, json};
use std::sync::Arc;

pub const SQUARE: [[f32; 3]; 4] = [[-1.0, -1.0, 0.0], [1.0, -1.0, 0.0], [1.0, 1.0, 0.0], [-1.0, 1.0, 0.0]];
pub const FLOAT: u32 = 5126;
pub const SHORT: u32 = 5123;

#[derive(Clone, Debug)]
pub struct Gltf {
    pub json: Value,
    pub binary: Vec<u8>,
}

pub type Change<'a> = &'a dyn Fn(&mut Gltf);

pub fn data_uri(bytes: &[u8]) -> String {
    format!("data:application/octet-stream;base64,{}", base64::engine::general_purpose::STANDARD.encode(bytes))
}

pub fn encoded(picture: impl Into<image::DynamicImage>, format: image::ImageFormat) -> Vec<u8> {
    let mut bytes = std::io::Cursor::new(Vec::new());
    picture.into().write_to(&mut bytes, format).unwrap();
    bytes.into_inner()
}

pub fn png(width: u32, texels: &[[u8; 4]]) -> Vec<u8> {
    encoded(
        image::RgbaImage::from_raw(width, texels.len() as u32 / width, texels.concat()).unwrap(),
        image::ImageFormat::Png,
    )
}

pub fn fixture(name: &str) -> std::path::PathBuf {
    std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(name)
}

impl Gltf {
    /// A square facing +Z. Accessor 0 has its positions, 1 its indices and 2 its texture coordinates.
    pub fn square() -> Self {
        let json = json!({
            "asset": {"version": "2.0"}, "scene": 0, "scenes": [{"nodes": [0]}], "nodes": [{"mesh": 0}],
            "meshes": [{"name": "Panel", "primitives": [{"attributes": {"POSITION": 0, "TEXCOORD_0": 2}, "indices": 1, "material": 0}]}],
            "materials": [{}], "accessors": [], "bufferViews": [],
        });
        let mut file = Self { json, binary: Vec::new() };
        file.accessor("VEC3", FLOAT, &SQUARE);
        file.accessor("SCALAR", SHORT, &[0u16, 1, 2, 0, 2, 3]);
        file.accessor("VEC2", FLOAT, &[[0.0f32, 1.0], [1.0, 1.0], [1.0, 0.0], [0.0, 0.0]]);
        file
    }

    /// The square, unlit, with an image as its base colour.
    pub fn textured(uri: &str) -> Self {
        let mut file = Self::square();
        file.json["images"] = json!([{"uri": uri, "mimeType": "image/png"}]);
        file.json["samplers"] = json!([{}]);
        file.json["textures"] = json!([{"source": 0, "sampler": 0}]);
        file.json["materials"] = json!([{"pbrMetallicRoughness": {"baseColorTexture": {"index": 0}}, "extensions": {"KHR_materials_unlit": {}}}]);
        file
    }

    pub fn primitive(&mut self) -> &mut Value {
        &mut self.json["meshes"][0]["primitives"][0]
    }

    pub fn view(&mut self, bytes: &[u8]) -> usize {
        let view = json!({"buffer": 0, "byteOffset": self.binary.len(), "byteLength": bytes.len()});
        self.binary.extend(bytes);
        self.binary.resize(self.binary.len().next_multiple_of(4), 0);
        self.push("bufferViews", view)
    }

    pub fn accessor<T: bytemuck::Pod>(&mut self, kind: &str, component: u32, elements: &[T]) -> usize {
        let view = self.view(bytemuck::cast_slice(elements));
        self.push(
            "accessors",
            json!({"bufferView": view, "type": kind, "componentType": component, "count": elements.len()}),
        )
    }

    pub fn push(&mut self, list: &str, entry: Value) -> usize {
        let list = self.json[list].as_array_mut().unwrap();
        list.push(entry);
        list.len() - 1
    }

    pub fn text_with_buffer(&self, uri: Option<&str>) -> String {
        let mut json = self.json.clone();
        json["buffers"] = json!([{"byteLength": self.binary.len(), "uri": uri}]);
        serde_json::to_string_pretty(&json).unwrap()
    }

    pub fn text(&self) -> String {
        self.text_with_buffer(Some(&data_uri(&self.binary)))
    }

    pub fn glb(&self) -> Vec<u8> {
        let mut json = self.text_with_buffer(None).into_bytes();
        json.resize(json.len().next_multiple_of(4), b' ');
        let word = |value: usize| (value as u32).to_le_bytes();
        let total = word(28 + json.len() + self.binary.len());
        [
            &b"glTF"[..],
            &word(2),
            &total,
            &word(json.len()),
            b"JSON",
            &json,
            &word(self.binary.len()),
            b"BIN\0",
            &self.binary,
        ]
        .concat()
    }

    pub fn open(&self) -> anyhow::Result<Scene> {
        Scene::open(Folder::new().write("model.gltf", self.text()))
    }

    pub fn model(&self) -> Arc<Model> {
        model_of(self.open())
    }
}

pub fn model_of(scene: anyhow::Result<Scene>) -> Arc<Model> {
    scene.unwrap().as_model().unwrap().model().clone()
}

/// Every triangle in the world, rounded, turned to start at its least corner, and sorted.
pub fn triangles(model: &Model) -> Vec<[[i64; 3]; 3]> {
    let mut all = Vec::new();
    for group in &model.meshes().groups {
        for (triangle, map) in
            group.triangles.iter().flat_map(|triangle| group.maps.iter().map(move |map| (triangle, map)))
        {
            let world = |point: glam::Vec3| (map.transform_point3(point.as_dvec3()) + model.meshes().origin).to_array();
            let mut corners = [triangle.a, triangle.b, triangle.c]
                .map(|point| world(point).map(|value| (value * 1000.0).round() as i64));
            let least = (0..3).min_by_key(|&corner| corners[corner]).unwrap();
            corners.rotate_left(least);
            all.push(corners);
        }
    }
    all.sort();
    all
}
