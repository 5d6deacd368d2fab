// The bits and numbers on which the host and the model tracer agree. build.rs turns each
// `const uint` line here into a Rust constant of the same name.

// The parts of the tracer that a scene needs.
const uint FEATURE_INSTANCES = 1;
const uint FEATURE_VERTICES = 2;  // more than positions
const uint FEATURE_TEXTURES = 4;
const uint FEATURE_CUTOUTS = 8;  // alpha MASK or BLEND
const uint FEATURE_GLOSS = 16;  // anything but Lambertian
const uint FEATURE_SHEETS = 32;  // glass with no volume
const uint FEATURE_VOLUMES = 64;
const uint FEATURE_LAYERS = 128;  // clearcoat or sheen
const uint FEATURE_ENVIRONMENT_MAP = 256;
const uint FEATURE_OUTLINES = 512;
const uint FEATURE_IRIDESCENCE = 1024;
const uint FEATURE_ANISOTROPY = 2048;
const uint FEATURE_DISPERSION = 4096;
const uint FEATURE_TRANSLUCENCY = 8192;  // diffuse transmission
const uint FEATURE_VAST = 16384;  // the scene dwarfs the smallest thing in it
const uint FEATURE_FLOOR = 32768;
const uint FEATURE_BACKDROP = 65536;
const uint FEATURE_CLAMP = 131072;
const uint FEATURE_BY_ADDRESS = 262144;  // the geometry is not read through texel buffers
const uint FEATURE_PEAKS = 524288;  // the environment has parts that stand out, such as a sun
const uint FEATURE_LIGHT_TREES = 1048576;  // there are several lamps or punctual lights to choose among
// The kinds of light that shadow rays aim at. They are feature bits too.
const uint LIGHT_ENVIRONMENT = 2097152;
const uint LIGHT_LAMPS = 4194304;
const uint LIGHT_PUNCTUAL = 8388608;

// A material's flags.
const uint MATERIAL_DOUBLE_SIDED = 1;
const uint MATERIAL_MASK = 2;
const uint MATERIAL_BLEND = 4;
const uint MATERIAL_UNLIT = 8;
const uint MATERIAL_VOLUME = 16;
const uint MATERIAL_GLASS = 32;  // it has transmission
const uint MATERIAL_MAY_BE_PANE = 64;  // and it is thin, and smooth in at least some places
const uint MATERIAL_OUTLINE = 128;  // it is there for the camera only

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
const uint SLOT_IRIDESCENCE = 13;
const uint SLOT_IRIDESCENCE_THICKNESS = 14;
const uint SLOT_ANISOTROPY = 15;
const uint SLOT_DIFFUSE_TRANSMISSION = 16;
const uint SLOT_DIFFUSE_TRANSMISSION_COLOUR = 17;

// A texture's wrap modes, and its flags.
const uint WRAP_REPEAT = 0;
const uint WRAP_CLAMP = 1;
const uint WRAP_MIRROR = 2;
const uint TEXTURE_SRGB = 1;
const uint TEXTURE_NEAREST = 2;

// Where invocations share a pixel, each traces at most this many samples of a dispatch.
const uint SAMPLES_A_SHARER = 2;

// The guide's cells, and the tables in each.
const uint MOST_CELLS = 4096;
const uint TABLES = 4;
const uint TABLE_SIDE = 16;
const uint TABLE_ENTRIES = TABLE_SIDE * TABLE_SIDE;

// The entries along each axis of the tables of albedos.
const uint ALBEDO_SIDE = 32;
const uint GLASS_COSINES = 32;
const uint GLASS_ROUGHNESSES = 16;
const uint GLASS_ETAS = 33;
const uint BRUSHED_COSINES = 16;
const uint BRUSHED_AZIMUTHS = 6;
const uint BRUSHED_ROUGHNESSES = 11;
const uint BRUSHED_STRENGTHS = 11;
