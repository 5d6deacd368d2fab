// The bits and numbers on which the host and the model tracer agree. build.rs turns each
// `const uint` line here into a Rust constant of the same name.

// The parts of the tracer that a scene needs.
const uint FEATURE_INSTANCES = 1;
const uint FEATURE_VERTICES = 2;  // more than positions
const uint FEATURE_TEXTURES = 4;
const uint FEATURE_CUTOUTS = 8;  // alpha MASK or BLEND
const uint FEATURE_GLOSS = 16;  // anything but Lambertian
const uint FEATURE_TRANSMISSION = 32;
const uint FEATURE_PANES = 64;  // thin, smooth glass
const uint FEATURE_LAYERS = 128;  // clearcoat or sheen
const uint FEATURE_ENVIRONMENT_MAP = 256;
// The kinds of light that shadow rays aim at. They are feature bits too.
const uint LIGHT_ENVIRONMENT = 512;
const uint LIGHT_LAMPS = 1024;
const uint LIGHT_PUNCTUAL = 2048;

// A material's flags.
const uint MATERIAL_DOUBLE_SIDED = 1;
const uint MATERIAL_MASK = 2;
const uint MATERIAL_BLEND = 4;
const uint MATERIAL_UNLIT = 8;
const uint MATERIAL_VOLUME = 16;
const uint MATERIAL_PANE = 32;

// What a texture multiplies.
const uint SLOT_BASE = 0;
const uint SLOT_EMISSION = 1;
const uint SLOT_METAL_ROUGH = 2;
const uint SLOT_NORMAL = 3;
const uint SLOT_TRANSMISSION = 4;
const uint SLOT_SPECULAR = 5;
const uint SLOT_SPECULAR_COLOUR = 6;
const uint SLOT_SPECULAR_GLOSS = 7;
const uint SLOT_CLEARCOAT = 8;
const uint SLOT_CLEARCOAT_ROUGH = 9;
const uint SLOT_CLEARCOAT_NORMAL = 10;
const uint SLOT_SHEEN_COLOUR = 11;
const uint SLOT_SHEEN_ROUGH = 12;

// A texture's wrap modes, and its flags.
const uint WRAP_REPEAT = 0;
const uint WRAP_CLAMP = 1;
const uint WRAP_MIRROR = 2;
const uint TEXTURE_SRGB = 1;
const uint TEXTURE_NEAREST = 2;
