#version 460
#include "panel.glsl"
#include "srgb.glsl"

layout(location = 0) in vec2 uv;
layout(location = 1) in vec4 colour;  // premultiplied sRGB
layout(location = 0) out vec4 result;

float coverage(ivec2 texel) {
    texel = clamp(texel, ivec2(0), panel.atlas_size - 1);
    int index = texel.y * panel.atlas_size.x + texel.x;
    return unpackUnorm4x8(panel.atlas.texels[index >> 2])[index & 3];
}

void main() {
    result = colour;
    // egui gives plain shapes the coordinate (0, 0), where the atlas is solid.
    if (uv != vec2(0)) {
        vec2 position = uv * vec2(panel.atlas_size) - 0.5, weight = fract(position);
        ivec2 first = ivec2(floor(position));
        result *= mix(mix(coverage(first), coverage(first + ivec2(1, 0)), weight.x),
                      mix(coverage(first + ivec2(0, 1)), coverage(first + ivec2(1, 1)), weight.x), weight.y);
    }
    if (panel.target_encodes_srgb != 0) result.rgb = from_srgb(result.rgb / max(result.a, 1e-6)) * result.a;
}
