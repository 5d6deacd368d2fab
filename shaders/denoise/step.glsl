// What all steps of the denoiser share. docs/denoiser.md has the method, and training/network.py the same in PyTorch.
//
// A step works on one tile, at one level: level 0 has the tile's pixels, and each further one half as many each way.
// Buffers hold planes, one after another and each row by row. A plane has four channels.

#extension GL_EXT_control_flow_attributes : require

const uint GROUP_SIZE = 64;
layout(local_size_x = GROUP_SIZE) in;

layout(push_constant) uniform DenoiseConstants {
    ivec2 picture_size;
    ivec2 tile_origin;
    ivec2 size;         // of the tile, at the level that is written
    ivec2 other_size;   // and at the other level that is read, if any
    ivec2 kept_from;    // the part of the tile that is not margin
    ivec2 kept_to;
    uint first_group;   // a step may be spread over several submits
    uint samples;
    bool has_backdrop;
    bool has_lens;      // whether anything can be out of focus
    bool has_coarser;   // whether the level below has a say
    int source_planes;
    int first_weight;
} denoise;

// The planes of the values that are filtered. In the first two, rgb is the light and a the share of the backdrop that shows.
const int RAW = 0;
const int SKETCH = 1;     // the network's guess at the picture, right but for a smooth factor
const int NOISE = 2;      // x is the relative error, y the same without that of emitters and the sky, and z is 1
const int UNFILTERED = 3; // at level 0 only: the fields of this struct
struct Unfiltered {
    bool is_black;        // no sample has found light, and the auxiliary pass has seen no glow
    float most_model;     // the model's coverage, by whichever samples met it more often
    float raw_model;
    float raw_backdrop;
};

// The planes that the network gives at each level start with the logits of its filter's taps: four into the level below,
// and then those of its own.
const int COARSE_KERNEL_PLANES = 4;
// At level 0, the 25 taps end with the x of the first of these. Its y, z and w trust the albedo, the glow and the clean backdrop.
const int TRUST_PLANE = 6, SHADING_PLANE = 7;

uint own_group() {
    return denoise.first_group + gl_WorkGroupID.y;
}

// A step over the whole picture has this many groups, whose invocations take its pixels in turn.
const uint PICTURE_GROUPS = 256;

uint first_in_picture() {
    return own_group() * GROUP_SIZE + gl_LocalInvocationIndex;
}

bool is_in_picture(uint index) {
    return index < denoise.picture_size.x * denoise.picture_size.y;
}

ivec2 picture_pixel(uint index) {
    return ivec2(index % denoise.picture_size.x, index / denoise.picture_size.x);
}

// In a tile, invocations are numbered along the rows. The dispatch's x is left for the planes, so that those
// which read the same pixels run together.
ivec2 own_place() {
    int index = int(own_group() * GROUP_SIZE + gl_LocalInvocationIndex);
    return ivec2(index % denoise.size.x, index / denoise.size.x);
}

bool is_within(ivec2 pixel, ivec2 size) {
    return all(lessThan(uvec2(pixel), uvec2(size)));
}

int index_of(int plane, ivec2 pixel, ivec2 size) {
    return (plane * size.y + pixel.y) * size.x + pixel.x;
}

// The network's planes are kept as half floats. Its sums are in full floats, so that it needs no optional feature.
uvec2 to_halves(vec4 value) {
    return uvec2(packHalf2x16(value.xy), packHalf2x16(value.zw));
}

vec4 from_halves(uvec2 bits) {
    return vec4(unpackHalf2x16(bits.x), unpackHalf2x16(bits.y));
}
