// A model as it lies on the device. src/scene/packed.rs has the same in Rust.
//
// Nearly everything is reached by address. That has no limit on a buffer's range or on the number of
// textures, and works on drivers that cannot index arrays of images.

#include "model/codes.glsl"

// What the scene uses. The rest is compiled away.
layout(constant_id = 3) const uint FEATURES = 0;
const bool INSTANCES = (FEATURES & FEATURE_INSTANCES) != 0;
const bool VERTICES = (FEATURES & FEATURE_VERTICES) != 0;
const bool TEXTURES = (FEATURES & FEATURE_TEXTURES) != 0;
const bool CUTOUTS = (FEATURES & FEATURE_CUTOUTS) != 0;
const bool GLOSS = (FEATURES & FEATURE_GLOSS) != 0;
const bool VOLUMES = (FEATURES & FEATURE_VOLUMES) != 0;
const bool TRANSMISSION = (FEATURES & (FEATURE_SHEETS | FEATURE_VOLUMES)) != 0;
const bool LAYERS = (FEATURES & FEATURE_LAYERS) != 0;
const bool ENVIRONMENT_MAP = (FEATURES & FEATURE_ENVIRONMENT_MAP) != 0;
const bool OUTLINES = (FEATURES & FEATURE_OUTLINES) != 0;
const bool IRIDESCENCE = (FEATURES & FEATURE_IRIDESCENCE) != 0;
const bool ANISOTROPY = (FEATURES & FEATURE_ANISOTROPY) != 0;
const bool DISPERSION = (FEATURES & FEATURE_DISPERSION) != 0;
const bool TRANSLUCENCY = (FEATURES & FEATURE_TRANSLUCENCY) != 0;
const bool VAST = (FEATURES & FEATURE_VAST) != 0;
const bool FLOOR = (FEATURES & FEATURE_FLOOR) != 0;
const bool BACKDROP = (FEATURES & FEATURE_BACKDROP) != 0;
const bool CLAMP = (FEATURES & FEATURE_CLAMP) != 0;
const bool BY_ADDRESS = (FEATURES & FEATURE_BY_ADDRESS) != 0;
const bool PEAKS = (FEATURES & FEATURE_PEAKS) != 0;
const bool LIGHT_TREES = (FEATURES & FEATURE_LIGHT_TREES) != 0;
const uint LIGHT_KINDS = FEATURES & (LIGHT_ENVIRONMENT | LIGHT_LAMPS | LIGHT_PUNCTUAL);

// A function, because Debian 12's glslang makes invalid SPIR-V of it as a constant.
bool shadows_cross_glass() {
    if ((FEATURES & FEATURE_SHEETS) != 0) return true;
    return VOLUMES ? (FEATURES & LIGHT_PUNCTUAL) != 0 : false;
}

const uint NONE = ~0u;

#define ARRAY(Name, Type, ALIGN) layout(buffer_reference, buffer_reference_align = ALIGN) readonly buffer Name { Type at[]; }
ARRAY(Words, uint, 4);
ARRAY(Floats, float, 4);
ARRAY(Pairs, vec2, 8);
ARRAY(Vectors, vec4, 16);
ARRAY(Texels, uvec4, 16);

// Counter-clockwise seen from the front.
struct Triangle {
    vec3 a;
    uint material;
    vec3 b;
    uint corners;  // where its three vertex indices start, or NONE
    vec3 c;
    uint id;       // the same in each leaf that holds it; in a lamp, 1 if it is mirrored
};

struct Vertex {
    vec4 uvs;
    uvec2 colour;   // four unorm16
    uvec2 tangent;  // four snorm16
    vec3 normal;    // zero if there is none
};

struct Instance {
    mat3x4 to_object;  // the rows of an affine map
    mat3x4 to_world;
    int root;  // of its tree or, for ray queries, its first triangle
    uint placement;  // its number, whatever order the instances are in
};

struct PackedMaterial {
    vec4 base_colour;
    vec3 emission;
    float lamp_density;  // the probability for a unit of its area, if lamps are drawn by their power
    vec3 specular_colour;
    float specular;
    vec3 sheen_colour;
    float sheen_roughness;
    vec3 absorption;
    float ior;
    float metallic;
    float roughness;
    float transmission;
    float clearcoat;
    float clearcoat_roughness;
    float alpha_cutoff;
    uint flags;
    uint first_texture;
    uint texture_count;
    uint base_texture;  // or NONE
    uint emission_texture;
    uint clearcoat_texture;
    vec3 volume_min;  // the box around all of a volume's triangles
    float thickness;
    vec3 volume_max;
    float dispersion;
    vec3 diffuse_transmission_colour;
    float diffuse_transmission;
    float iridescence;
    float iridescence_ior;
    float iridescence_thinnest;  // in nanometres
    float iridescence_thickness;
    vec2 anisotropy_direction;  // along the tangent and the bitangent
    float anisotropy;
};

// One use of an image by a material.
struct PackedTexture {
    vec3 u_row;  // from (u, v, 1) to the image's own coordinates
    uint slot;
    vec3 v_row;
    uint uv_set;
    Words texels;  // RGBA, a byte each
    ivec2 size;
    uvec2 wrap;
    uint flags;
    float scale;
};

// KHR_lights_punctual.
struct PackedLight {
    vec3 position;
    float inverse_range;
    vec3 direction;
    uint directional;
    vec3 intensity;
    float cone_scale;  // the cone's falloff is cosine * scale + offset
    float cone_offset;
};

// Some lamps, or some punctual lights.
struct LightNode {
    vec3 centre;
    float radius;
    vec3 facing;  // the mean of the ways in which they shine
    float power;  // as a share of the tree's
    uint first;   // of its lamps. In a leaf of punctual lights, the one light
    uint count;
    uint start;   // of its children or, in a leaf of lamps, of its running sums
    uint child_count;
};

// Tells which lamp a ray has hit.
struct LampName {
    uint placement;
    uint triangle;
    uint lamp;
    uint cluster;
};

ARRAY(Triangles, Triangle, 16);
ARRAY(Vertices, Vertex, 16);
ARRAY(Instances, Instance, 16);
ARRAY(Materials, PackedMaterial, 16);
ARRAY(Textures, PackedTexture, 16);
ARRAY(Lights, PackedLight, 16);
ARRAY(LightTree, LightNode, 16);
ARRAY(LampNames, LampName, 16);

layout(set = 1, binding = 0) uniform ModelUniforms {
    Texels nodes;
    Texels triangles;
    Words corners;
    Vertices vertices;
    Instances instances;
    Materials materials;
    Textures textures;
    Triangles lamps;  // the emissive triangles, in world space
    Floats lamp_cdfs;  // over the lamps of each leaf
    LampNames lamp_names;  // sorted by placement, and then by triangle
    LightTree lamp_tree;  // the root, and then the clusters
    Lights lights;
    LightTree punctual_tree;
    Vectors environment;  // radiance, and the probability for a unit of the map's area
    Floats environment_cdfs;  // over the rows, then over each row's texels
    Vectors albedo_table;
    Pairs glass_table;
    Pairs brushed_table;
    ivec2 environment_size;
    int root;
    uint lamp_count;
    uint lamp_clusters;
    uint punctual_clusters;
    uint light_count;
    float environment_strength;
    float environment_turns;
    float light_strength;  // a factor on the punctual lights
    float clamp;
    vec3 guide_corner;  // of the cube that the guide divides
    float guide_side;
    vec4 footprint;  // the model's least x and z, then its most
    vec3 open_floor_radiance;  // of a white floor in the environment alone
    uint floor_material;
    float floor_height;
    float floor_reach;  // along a ray
    float model_height;  // above the floor
    uint triangles_a_part;  // for ray queries, which get a large mesh in parts
} scene;

// The triangles and the tree's nodes, in which a ray spends its time, are also texel buffers. Software drivers read
// those far faster, if they allow that many texels.
layout(set = 1, binding = 2) uniform utextureBuffer triangle_texels;

uvec4 triangle_texel(uint index) {
    return BY_ADDRESS ? scene.triangles.at[index] : texelFetch(triangle_texels, int(index));
}

Triangle triangle_at(uint index) {
    uvec4 a = triangle_texel(3 * index), b = triangle_texel(3 * index + 1), c = triangle_texel(3 * index + 2);
    return Triangle(uintBitsToFloat(a.xyz), a.w, uintBitsToFloat(b.xyz), b.w, uintBitsToFloat(c.xyz), c.w);
}

float max3(vec3 v) {
    return max(v.x, max(v.y, v.z));
}

float average(vec3 v) {
    return (v.x + v.y + v.z) * (1.0 / 3.0);
}
