#version 460
// Makes planes of the next level from the means of 2x2 pixels. An odd last row or column counts twice.

#include "denoise/step.glsl"

// The network's planes are half floats, and the values full ones.
layout(constant_id = 0) const bool IS_OF_VALUES = false;

layout(set = 0, binding = 0) readonly buffer FinerPlanes { uvec2 finer_planes[]; };
layout(set = 0, binding = 1) writeonly buffer Planes { uvec2 planes[]; };
layout(set = 0, binding = 0) readonly buffer FinerValues { vec4 finer_values[]; };
layout(set = 0, binding = 1) writeonly buffer Values { vec4 values[]; };

void main() {
    ivec2 pixel = own_place();
    if (pixel.y >= denoise.size.y) return;
    int plane = int(gl_WorkGroupID.x);
    vec4 mean = vec4(0);
    [[unroll]] for (int corner = 0; corner < 4; corner++) {
        int index = index_of(plane, min(2 * pixel + ivec2(corner % 2, corner / 2), denoise.other_size - 1), denoise.other_size);
        mean += 0.25 * (IS_OF_VALUES ? finer_values[index] : from_halves(finer_planes[index]));
    }
    if (IS_OF_VALUES) values[index_of(plane, pixel, denoise.size)] = mean;
    else planes[index_of(plane, pixel, denoise.size)] = to_halves(mean);
}
