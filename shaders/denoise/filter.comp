#version 460
// Filters one of the coarser levels.

#include "denoise/step.glsl"

const int RADIUS = 1, TAPS = 9;
#include "denoise/kernel.glsl"

layout(set = 0, binding = 3) writeonly buffer Filtered { vec4 filtered[]; };

void main() {
    ivec2 pixel = own_place();
    if (pixel.y >= denoise.size.y) return;
    vec4 raw, sketch;
    vec3 noise;
    filter_at(pixel, raw, sketch, noise);
    filtered[index_of(RAW, pixel, denoise.size)] = raw;
    filtered[index_of(SKETCH, pixel, denoise.size)] = sketch;
    filtered[index_of(NOISE, pixel, denoise.size)] = vec4(noise, 0);
}
