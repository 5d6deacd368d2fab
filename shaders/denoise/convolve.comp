#version 460
// One layer of the network. This is where nearly all of the denoiser's time goes.
//
// An invocation works out 8 channels for a column of 8 pixels. So each weight that it loads is used 8 times and each
// input 24 times, with no shared memory, and neighbouring invocations load neighbouring pixels.

#include "denoise/step.glsl"

// 1 for a 3x3 layer, which ends in a ReLU. 0 for the 1x1 layer that gives a level's results, which does not.
layout(constant_id = 0) const int RADIUS = 1;
// Lavapipe loads from a storage buffer lane by lane, but fetches texels for all lanes at once.
layout(constant_id = 1) const bool FETCHES_TEXELS = false;
const int SIDE = 2 * RADIUS + 1, ROWS = 8;

layout(set = 0, binding = 0) readonly buffer Source { uvec2 source[]; };
// The results of the level below, which has channels for this one after its kernels.
layout(set = 0, binding = 1) readonly buffer Coarser { uvec2 coarser[]; };
// For each 8 output channels: their biases, and then their weights by source plane, column, row and source channel.
layout(set = 0, binding = 2) readonly buffer Weights { vec4 weights[]; };
layout(set = 0, binding = 3) writeonly buffer Destination { uvec2 destination[]; };
layout(set = 0, binding = 4) uniform textureBuffer source_texels;
layout(set = 0, binding = 5) uniform utextureBuffer weight_texels;

vec4 source_at(int index) {
    return FETCHES_TEXELS ? texelFetch(source_texels, index) : from_halves(source[index]);
}

vec4 weights_at(int index) {
    return FETCHES_TEXELS ? uintBitsToFloat(texelFetch(weight_texels, index)) : weights[index];
}

void main() {
    ivec2 top = own_place() * ivec2(1, ROWS);
    if (top.y >= denoise.size.y) return;
    int first_plane = 2 * int(gl_WorkGroupID.x);
    int next_weight = denoise.first_weight + first_plane * (1 + denoise.source_planes * SIDE * SIDE * 4);

    vec4 biases[2] = vec4[](weights_at(next_weight), weights_at(next_weight + 1)), sums[ROWS][2];
    [[unroll]] for (int row = 0; row < ROWS; row++) sums[row] = biases;
    next_weight += 2;

    [[dont_unroll]] for (int turn = 0; turn < denoise.source_planes * SIDE; turn++) {
        // Outside the tile, all is zero.
        vec4 column[ROWS + 2];
        [[unroll]] for (int row = 0; row < ROWS + 2 * RADIUS; row++) {
            ivec2 pixel = top + ivec2(turn % SIDE, row) - RADIUS;
            vec4 nearest = source_at(index_of(turn / SIDE, clamp(pixel, ivec2(0), denoise.size - 1), denoise.size));
            column[row] = is_within(pixel, denoise.size) ? nearest : vec4(0);
        }
        [[unroll]] for (int tap = 0; tap < SIDE * 4; tap++) {
            vec4 first = weights_at(next_weight + 2 * tap), second = weights_at(next_weight + 2 * tap + 1);
            [[unroll]] for (int row = 0; row < ROWS; row++) {
                vec4 value = vec4(column[row + tap / 4][tap % 4]);
                sums[row][0] = fma(first, value, sums[row][0]);
                sums[row][1] = fma(second, value, sums[row][1]);
            }
        }
        next_weight += SIDE * 8;
    }

    [[unroll]] for (int i = 0; i < 2 * ROWS; i++) {
        ivec2 pixel = top + ivec2(0, i % ROWS);
        int plane = first_plane + i / ROWS;
        vec4 sum = sums[i % ROWS][i / ROWS];
        if (pixel.y < denoise.size.y) {
            if (RADIUS > 0 && denoise.has_coarser) {
                sum += from_halves(coarser[index_of(COARSE_KERNEL_PLANES + plane, pixel / 2, denoise.other_size)]);
            }
            destination[index_of(plane, pixel, denoise.size)] = to_halves(RADIUS > 0 ? max(sum, 0.0) : sum);
        }
    }
}
